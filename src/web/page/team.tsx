import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { AWAITING_LOOK, countWith, hasWords, TASK_LOOKS, taskTally } from '../../reports/activity.ts';
import type { TaskProgress, TeamProgress } from '../../reports/herd.ts';
import type { TeamReasons } from '../../reports/teams.ts';
import type { FinalizeReport } from '../../swarm/finish/report.ts';
import { pathTo } from '../../system/links.ts';
import { BOX, layOut } from './graph.ts';
import { useShared } from './hooks.ts';
import { Command, Filter, Pill } from './parts.tsx';
import { place } from './place.ts';
import { Spent } from './spending.tsx';
import { lookOf } from './task.tsx';

/** With more tasks than this, a box to filter them is shown. */
const FEW = 8;

interface Props {
  team: TeamProgress;
  report?: FinalizeReport;
  reasons?: TeamReasons;
}

export function Team({ team: progress, report, reasons }: Props): VNode {
  const { team, tasks, verdict } = progress;
  const section = useRef<HTMLElement>(null);
  const here = useShared(place);
  const isLinkedTo = (here.team ?? here.review) === team && !here.task;
  useEffect(() => {
    if (!isLinkedTo) return;
    section.current?.focus({ preventScroll: true });
    section.current?.scrollIntoView();
  }, [isLinkedTo]);
  const [filter, setFilter] = useState('');
  useEffect(() => {
    // On a phone, what matches would lie below the edge.
    if (filter !== '') section.current?.scrollIntoView({ block: 'nearest' });
  }, [filter]);
  const [pointed, point] = useState<string | null>(null);
  // A part of a graph would mislead, so what matches a filter is a list.
  const graph = useMemo(() => layOut(filter === '' ? tasks : []), [tasks, filter]);
  const loose = tasks.filter(
    (task) => !graph.places.has(task.id) && hasWords([task.id, task.title, lookOf(task).word, task.assignee], filter),
  );
  const box = (task: TaskProgress): VNode => {
    const { id, title, assignee } = task;
    const { word, tone } = lookOf(task);
    const corner = graph.places.get(id);
    return (
      <button
        key={id}
        type="button"
        class={`task tone-${tone}`}
        style={corner && { left: corner.x, top: corner.y, width: BOX.width, minHeight: BOX.height }}
        title={title}
        onPointerEnter={() => point(id)}
        onPointerLeave={() => point(null)}
        onClick={() => location.assign(pathTo({ team, task: id }))}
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
    <section ref={section} aria-label={`Team ${team}`} tabIndex={-1}>
      <div class="heading">
        <h2>
          <a href={pathTo({ team })}>Team {team}</a>
        </h2>
        <p class="muted">{taskTally(tasks)}</p>
        {(tasks.length > FEW || filter !== '') && <Filter of="tasks" text={filter} onInput={setFilter} />}
        <a class="start" href={pathTo({ review: team })}>
          Review
        </a>
        <div class="progress">
          {Object.entries(TASK_LOOKS).map(([status, { tone }]) => (
            <i key={status} class={`tone-${tone}`} style={{ flexGrow: countWith(tasks, 'status', status) }} />
          ))}
        </div>
      </div>
      <div class="card team">
        <Spent of={progress} />
        {reasons?.waiting && <p class="verdict">Waiting: {reasons.waiting}</p>}
        {reasons?.stuck && !verdict && <p class="verdict">Cannot go on: {reasons.stuck}</p>}
        {verdict && <Verdict {...verdict} report={report} />}
        <div class="board">
          {graph.places.size > 0 && (
            <div class="graph" style={{ width: graph.width, height: graph.height }}>
              <svg width={graph.width} height={graph.height} role="presentation">
                {graph.edges.map(({ from, to, path }) => (
                  <path key={`${from} ${to}`} d={path} class={from === pointed || to === pointed ? 'chosen' : ''} />
                ))}
              </svg>
              {tasks.filter(({ id }) => graph.places.has(id)).map(box)}
            </div>
          )}
          {loose.length > 0 && <div class="loose">{loose.map(box)}</div>}
          {filter !== '' && loose.length === 0 && <p class="muted">No task matches.</p>}
          {tasks.length === 0 && <p class="muted">The leader is still planning.</p>}
        </div>
      </div>
    </section>
  );
}

function Verdict({
  ok,
  awaitingApproval,
  merged,
  summary,
  report,
}: NonNullable<TeamProgress['verdict']> & { report?: FinalizeReport }): VNode {
  const ended = ok
    ? ({ word: merged ? 'merged' : 'ready for review', tone: 'done' } as const)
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
