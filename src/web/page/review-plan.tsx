import type { VNode } from 'preact';
import { TASK_LOOKS } from '../../reports/activity.ts';
import type { Plan } from '../../reports/review/plan.ts';
import type { Review } from '../../reports/review/read.ts';
import { Pill } from './parts.tsx';
import { Bar, Changed } from './review-bar.tsx';
import { routeOf, useRead } from './review-data.ts';

/** A plan that awaits approval, whole. It stays as it was read, and a decision names that version. */
export function PlanReview({ review }: { review: Review }): VNode {
  const { team, commit, actions } = review;
  const [{ value: plan, error }, load] = useRead<Plan>(`${routeOf(team)}/plan`);
  const isOld = plan && plan.version !== review.plan;
  return (
    <div class="review">
      <div class="sheet">
        <article tabIndex={-1}>
          {plan ? (
            <>
              <section>
                <h4>The goal</h4>
                <p class="asked">{plan.goal}</p>
              </section>
              <section>
                <h4>The leader's plan: {plan.summary}</h4>
                <ol class="plan">{plan.tasks.map(Planned)}</ol>
              </section>
            </>
          ) : (
            <p class="muted">{error ?? 'Reading…'}</p>
          )}
        </article>
        {(isOld || error) && <Changed what="plan" {...{ error, load }} />}
        {plan && <Bar review={review} shown={{ team, commit, version: plan.version }} verbs={actions} />}
      </div>
    </div>
  );
}

function Planned({ id, title, status, description, after, terms }: Plan['tasks'][number]): VNode {
  return (
    <li key={id}>
      <div>
        <h5>{title}</h5>
        <p class="tags">
          <small>{after.length > 0 ? `${id} · after ${after.join(', ')}` : id}</small>
          {status !== 'open' && <Pill tone={TASK_LOOKS[status].tone}>{TASK_LOOKS[status].word}</Pill>}
        </p>
      </div>
      {description && <p class="asked">{description}</p>}
      {terms?.changesTests && <p class="cut">May change tests: {terms.changesTests}</p>}
      {terms?.verify ? (
        <p class="said">
          <small>Its own check</small>
          <code>{terms.verify}</code>
        </p>
      ) : (
        <small>It has no check of its own.</small>
      )}
    </li>
  );
}
