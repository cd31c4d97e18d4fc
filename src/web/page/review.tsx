import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { hasWords } from '../../reports/activity.ts';
import type { Review, ReviewedTask, TaskLine } from '../../reports/review/read.ts';
import { lookOfLine } from '../../reports/review/words.ts';
import { type Place, pathTo } from '../../system/links.ts';
import { Panel } from './frame.tsx';
import { useDraft } from './hooks.ts';
import { Filter, Pill } from './parts.tsx';
import { place } from './place.ts';
import { Bar, Changed } from './review-bar.tsx';
import { lastDone, routeOf, usePolled, useRead } from './review-data.ts';
import { PlanReview } from './review-plan.tsx';
import { RiskPill, Stat, TaskReview } from './review-task.tsx';
import { Spent } from './spending.tsx';
import './review.css';

const EVERY_MS = 2000;
/** With more tasks than this, a box to filter them is shown. */
const FEW = 8;

/** The commit with which each task was last opened. */
type Seen = Record<string, string | null>;

/** A team's review: its tasks with the riskiest first, or one of them. */
export function ReviewPanel({ team, task: id }: { team: string; task?: string }): VNode {
  const { value: review, error } = usePolled<Review>(`${routeOf(team)}/review`, EVERY_MS);
  const [stored, store] = useDraft(`seen ${team}`);
  const seen: Seen = JSON.parse(stored || '{}');
  // Whether the list is the step before in the history. Tasks then take each other's place there, so Back is the list.
  const cameFromList = useRef(false);
  if (id === undefined) cameFromList.current = true;
  const open = (task?: string): void => {
    if (task === undefined && cameFromList.current) history.back();
    else replacePlace({ review: team, task });
  };
  // What came of an action is old news once the review is closed, or a plan has come back.
  useEffect(() => () => lastDone.set(null), []);
  const hasPlan = Boolean(review?.plan);
  useEffect(() => void (hasPlan && lastDone.set(null)), [hasPlan]);
  const unseen = review?.tasks.filter((each) => isToSee(each) && !isSeen(seen, each)) ?? [];
  const beside = review && <Pill tone={review.standing.tone}>{review.standing.word}</Pill>;
  return (
    // Closing a task goes back to the list, which then needs a panel that is open.
    <Panel key={id === undefined} title={`Review ${team}`} beside={beside}>
      {error && (
        <p class="outage" role="alert">
          {error}
        </p>
      )}
      {!review ? (
        !error && <p class="muted">Reading…</p>
      ) : id === undefined && review.plan ? (
        <PlanReview review={review} />
      ) : id === undefined ? (
        <Whole {...{ review, seen, unseen }} />
      ) : (
        <div class="review two">
          <nav aria-label="Tasks">
            <Tasks {...{ review, seen, open }} current={id} />
          </nav>
          <One
            key={id}
            {...{ review, id, seen, open }}
            unseen={unseen.filter((each) => each.id !== id)}
            onShown={(commit) => store(JSON.stringify({ ...seen, [id]: commit }))}
          />
        </div>
      )}
    </Panel>
  );
}

function replacePlace(to: Place): void {
  history.replaceState(history.state, '', pathTo(to));
  place.set(to);
}

function isSeen(seen: Seen, { id, commit }: TaskLine): boolean {
  return Object.hasOwn(seen, id) && (commit === null || seen[id] === commit);
}

/** What a worker still has, or is yet to get, has nothing to judge. */
function isToSee({ status, risks, dropped }: TaskLine): boolean {
  return risks.length > 0 || (status === 'done' && !dropped);
}

function Whole({ review, seen, unseen }: { review: Review; seen: Seen; unseen: TaskLine[] }): VNode {
  const { team, base, commit, summary, failure, actions, tasks } = review;
  const left = tasks.filter(({ status }) => status !== 'done' && status !== 'skipped').length;
  const cautions = [
    tasks.some(({ awaitingApproval }) => awaitingApproval) && 'It is refused while a task awaits approval.',
    unseen.length > 0 && `You have not opened ${unseen.length} of its tasks.`,
    left > 0 && `${left} ${left === 1 ? 'task is' : 'tasks are'} not finished.`,
  ];
  return (
    <div class="review">
      <div class="sheet">
        <article>
          <div class="lead">
            <div>
              <p>{summary}</p>
              <Spent of={review} />
              {actions.includes('merge') && (
                <p class="muted">
                  The result <code>{commit.slice(0, 7)}</code> is not in <code>{base}</code> yet.
                </p>
              )}
            </div>
            {unseen[0] && (
              <a class="start" href={pathTo({ review: team, task: unseen[0].id })}>
                Review {unseen.length} {unseen.length === 1 ? 'task' : 'tasks'} ›
              </a>
            )}
          </div>
          {failure?.output && <pre class="question failure">{failure.output}</pre>}
          <Tasks {...{ review, seen }} />
        </article>
        <Bar review={review} shown={{ team, commit }} verbs={actions} caution={cautions.filter(Boolean).join(' ')} />
      </div>
    </div>
  );
}

function Tasks({
  review,
  seen,
  current,
  open,
}: {
  review: Review;
  seen: Seen;
  current?: string;
  open?(id: string): void;
}): VNode {
  const [filter, setFilter] = useState('');
  const row = (task: TaskLine): VNode => {
    const { id, title, risks, diffstat } = task;
    const { word, tone } = lookOfLine(task);
    const follow = (event: Event): void => {
      event.preventDefault();
      open?.(id);
    };
    return (
      <li key={id}>
        <a
          class={isToSee(task) && !isSeen(seen, task) ? 'unseen' : ''}
          href={pathTo({ review: review.team, task: id })}
          aria-current={id === current}
          onClick={open && follow}
        >
          <b class="title">{title}</b>
          {diffstat && <Stat {...diffstat} />}
          <span class="tags">
            <small>{id}</small>
            {word !== 'done' && tone !== 'blocked' && <Pill tone={tone}>{word}</Pill>}
            {risks.map(RiskPill)}
          </span>
        </a>
      </li>
    );
  };
  const matching = review.tasks.filter((task) =>
    hasWords([task.id, task.title, lookOfLine(task).word, ...task.risks.map(({ kind }) => kind)], filter),
  );
  return (
    <>
      {review.tasks.length > FEW && <Filter of="tasks" text={filter} onInput={setFilter} />}
      <ul class="ranked">{matching.map(row)}</ul>
    </>
  );
}

interface OneProps {
  review: Review;
  id: string;
  seen: Seen;
  unseen: TaskLine[];
  open(id?: string): void;
  onShown(commit: string | null): void;
}

/** What is shown stays as it was read, and an action names that. A change is announced, and never slipped in. */
function One({ review, id, seen, unseen, open, onShown }: OneProps): VNode {
  const { team, tasks } = review;
  const [{ value: task, error }, load] = useRead<ReviewedTask>(routeOf(team, id));
  useEffect(() => {
    if (task && !isSeen(seen, task)) onShown(task.commit);
  });
  const isOld = task && tasks.find((each) => each.id === id)?.version !== task.version;
  const next = (): void => open(unseen[0]?.id);
  const leads = !task?.actions.some((verb) => verb === 'approve' || verb === 'retry');
  return (
    <div class="sheet">
      <article tabIndex={-1}>
        <p class="steps">
          <button type="button" class="quiet" onClick={() => open()}>
            ‹ All tasks
          </button>
          <small>{unseen.length > 0 ? `${unseen.length} more to see` : 'The last to see'}</small>
        </p>
        {task ? <TaskReview task={task} /> : <p class="muted">{error ?? 'Reading…'}</p>}
      </article>
      {(isOld || error) && <Changed what="task" {...{ error, load }} />}
      {task && (
        <Bar
          review={review}
          shown={{ team, task: id, commit: task.commit, version: task.version }}
          verbs={task.actions}
          onDone={next}
        >
          <button type="button" class={leads ? 'primary' : ''} onClick={next}>
            {unseen.length > 0 ? 'Next' : 'Finish'} ›
          </button>
        </Bar>
      )}
    </div>
  );
}
