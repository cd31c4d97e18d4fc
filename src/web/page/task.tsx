import type { VNode } from 'preact';
import { AWAITING_LOOK, TASK_LOOKS, type Tone } from '../../reports/activity.ts';
import type { TaskProgress, TeamProgress } from '../../reports/herd.ts';
import { pathTo } from '../../system/links.ts';
import { Panel } from './frame.tsx';
import { Pill } from './parts.tsx';

export function lookOf(task: TaskProgress): { word: string; tone: Tone } {
  return task.awaitingApproval ? AWAITING_LOOK : TASK_LOOKS[task.status];
}

/** One task: how it stands, what was said about it, and the tasks on either side of it. */
export function TaskPanel({ team: { team, tasks }, task }: { team: TeamProgress; task: TaskProgress }): VNode {
  const { id, title, status, assignee, after, commit, account, reason } = task;
  const { word, tone } = lookOf(task);
  const links = (ids: readonly string[]): VNode[] =>
    ids.map((each) => (
      <a key={each} href={pathTo({ team, task: each })}>
        {each}
      </a>
    ));
  const next = tasks.filter((each) => each.after.includes(id)).map((each) => each.id);
  const facts = {
    Team: <a href={pathTo({ team })}>{team}</a>,
    Worker: assignee && <a href={pathTo({ agent: assignee })}>{assignee}</a>,
    After: after.length > 0 && links(after),
    Before: next.length > 0 && links(next),
    Commit: commit && <code>{commit.slice(0, 7)}</code>,
  };
  return (
    <Panel title="Task" beside={<Pill tone={tone}>{word}</Pill>} narrow>
      <h3>
        {id}: {title}
      </h3>
      {(status === 'done' ? account : reason ? [reason] : []).map((text) => (
        <p key={text} class="said">
          {text}
        </p>
      ))}
      <a class="start" href={pathTo({ review: team, task: id })}>
        {status === 'blocked' ? 'Retry or skip it' : 'Review it'} ›
      </a>
      <dl class="facts">
        {Object.entries(facts).map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </Panel>
  );
}
