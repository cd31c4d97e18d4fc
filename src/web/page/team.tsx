import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { AWAITING_LOOK, countWith, TASK_LOOKS, taskTally } from '../../reports/activity.ts';
import type { TaskProgress, TeamProgress } from '../../reports/herd.ts';
import type { TeamReasons } from '../../reports/teams.ts';
import type { FinalizeReport } from '../../swarm/finish/report.ts';
import { BOX, layOut } from './graph.ts';
import { agentLink } from './hooks.ts';
import { Command, Pill } from './parts.tsx';

interface Props {
  team: TeamProgress;
  report?: FinalizeReport;
  reasons?: TeamReasons;
}

export function Team({ team: { team, tasks, verdict }, report, reasons }: Props): VNode {
  const [chosenId, choose] = useState<string | null>(null);
  const graph = useMemo(() => layOut(tasks), [tasks]);
  const chosen = tasks.find(({ id }) => id === chosenId);
  const loose = tasks.filter(({ id }) => !graph.places.has(id));
  const box = (task: TaskProgress): VNode => {
    const { id, title, status, assignee } = task;
    const { word, tone } = task.awaitingApproval ? AWAITING_LOOK : TASK_LOOKS[status];
    const place = graph.places.get(id);
    return (
      <button
        key={id}
        type="button"
        class={`task tone-${tone}`}
        style={place && { left: place.x, top: place.y, ...BOX }}
        title={title}
        aria-pressed={task === chosen}
        onClick={() => choose(task === chosen ? null : id)}
      >
        <span class="clipped">{title}</span>
        <small class="clipped">
          <em>{word}</em> · {id}
          {assignee && tone === 'working' && ` · ${assignee.replace(`${team}-`, '')}`}
        </small>
      </button>
    );
  };
  return (
    <section aria-label={`Team ${team}`}>
      <div class="heading">
        <h2>Team {team}</h2>
        <p class="muted">{taskTally(tasks)}</p>
        <div class="progress">
          {Object.entries(TASK_LOOKS).map(([status, { tone }]) => (
            <i key={status} class={`tone-${tone}`} style={{ flexGrow: countWith(tasks, 'status', status) }} />
          ))}
        </div>
      </div>
      <div class="card team">
        {reasons?.waiting && <p class="verdict">Waiting: {reasons.waiting}</p>}
        {reasons?.stuck && !verdict && <p class="verdict">Cannot go on: {reasons.stuck}</p>}
        {verdict && <Verdict {...verdict} report={report} />}
        <div class="board">
          {graph.places.size > 0 && (
            <div class="graph" style={{ width: graph.width, height: graph.height }}>
              <svg width={graph.width} height={graph.height} role="presentation">
                {graph.edges.map(({ from, to, path }) => (
                  <path key={`${from} ${to}`} d={path} class={from === chosenId || to === chosenId ? 'chosen' : ''} />
                ))}
              </svg>
              {tasks.filter(({ id }) => graph.places.has(id)).map(box)}
            </div>
          )}
          {loose.length > 0 && <div class="loose">{loose.map(box)}</div>}
          {tasks.length === 0 && <p class="muted">The leader is still planning.</p>}
        </div>
        {chosen && <TaskFacts {...chosen} />}
      </div>
    </section>
  );
}

function TaskFacts({ id, title, status, assignee, after, commit, account, reason }: TaskProgress): VNode {
  const parts = [after.length > 0 && `after ${after.join(', ')}`, commit && `commit ${commit.slice(0, 7)}`];
  const facts = parts.filter(Boolean).join(' · ');
  return (
    <div class="facts">
      <h3>
        {id}: {title}
      </h3>
      {(status === 'done' ? account : [reason]).map((line) => (
        <p key={line}>{line}</p>
      ))}
      <small>
        {assignee && <a href={agentLink(assignee)}>{assignee}</a>}
        {assignee && facts && ' · '}
        {facts}
      </small>
    </div>
  );
}

function Verdict({
  ok,
  awaitingApproval,
  summary,
  report,
}: NonNullable<TeamProgress['verdict']> & { report?: FinalizeReport }): VNode {
  const ended = ok
    ? ({ word: 'ready for review', tone: 'done' } as const)
    : ({ word: 'not a success', tone: 'trouble' } as const);
  const { word, tone } = awaitingApproval ? AWAITING_LOOK : ended;
  return (
    <div class="verdict">
      <div>
        <h3>
          Finalize report <Pill tone={tone}>{word}</Pill>
        </h3>
        <p>{summary}</p>
        <ul class="attention">
          {report?.attention.map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
        {/* A report by an earlier release has no approvals. */}
        {report?.approvals?.map(
          ({ task, diff }) =>
            diff && (
              <pre key={task} class="question">
                {diff}
              </pre>
            ),
        )}
        {report && (
          <small>
            Commits: {report.total_commits}
            {report.verify_command && ` · verify: ${report.verify_command}`}
            {report.pr_url && ` · ${report.pr_url}`}
            <br />
            {report.report_md_path}
          </small>
        )}
      </div>
      <div>
        {report?.next.map((command) => (
          <Command key={command} text={command} />
        ))}
      </div>
    </div>
  );
}
