import type { VNode } from 'preact';
import { clockTime, OUTCOME_LOOKS } from '../../reports/activity.ts';
import type { Intervention } from '../../reports/interventions.ts';
import { Pill, useFolded } from './parts.tsx';

export function Interventions({ all, now }: { all: readonly Intervention[]; now: number }): VNode {
  const [shown, more] = useFolded(all.toReversed(), 6);
  return (
    <section aria-label="Interventions">
      <h2>Interventions</h2>
      <ul class="card interventions">
        {shown.map(({ at, agent, team, action, text, evidence, outcome, result }) => (
          <li key={`${at} ${agent} ${action}`}>
            <time class="muted">{clockTime(at, now)}</time>
            <div>
              <p>
                <b>{agent ?? team ?? 'All agents'}</b> {action}: {text}
              </p>
              <small>
                {[evidence && `Seen: ${evidence}`, result && `Then: ${result}`].filter(Boolean).join(' · ')}
              </small>
            </div>
            <Pill tone={OUTCOME_LOOKS[outcome].tone}>{OUTCOME_LOOKS[outcome].word}</Pill>
          </li>
        ))}
        {all.length === 0 && <li class="muted">drover has not stepped in during this period.</li>}
      </ul>
      {more}
    </section>
  );
}
