import type { VNode } from 'preact';
import { describeSpendingFully, type Spending, shareOf } from '../../agents/usage/shown.ts';
import { bySubscription, describeAge, describeReset, describeUsed } from '../../reports/quota-words.ts';
import type { QuotaView } from '../../reports/spending.ts';
import './spending.css';

/** What an agent or a team has used, and how much of its budget that is. */
export function Spent({ of }: { of: Spending }): VNode | null {
  const [total, gaps] = describeSpendingFully(of);
  const share = of.budget && shareOf(of.budget);
  if (!total) return null;
  return (
    <div class="spending">
      <p>{total}</p>
      {share !== null && <Meter share={share} />}
      {gaps && <small>{gaps}</small>}
    </div>
  );
}

/** The windows of each subscription that the agents draw on. */
export function Quotas({ quotas, now }: { quotas: QuotaView[]; now: number }): VNode | null {
  if (quotas.length === 0) return null;
  return (
    <section aria-label="Quota">
      <h2>Quota used</h2>
      <ul class="quotas">
        {bySubscription(quotas).map(({ name, windows }) => (
          <li key={name} class="card">
            <h3>
              {name} <small>{describeAge(windows, now)}</small>
            </h3>
            {windows.map((quota) => (
              <div key={quota.window} class="spending">
                <p>
                  {quota.window} <b>{describeUsed(quota)}</b> <small>{describeReset(quota, now)}</small>
                </p>
                {quota.usedPercent !== null && <Meter share={quota.usedPercent / 100} />}
              </div>
            ))}
          </li>
        ))}
      </ul>
    </section>
  );
}

/** The text beside it gives the figure. */
function Meter({ share }: { share: number }): VNode {
  return (
    <div class={`meter tone-${share >= 1 ? 'trouble' : share >= 0.9 ? 'blocked' : 'working'}`}>
      <i style={{ width: `${Math.min(100, 100 * share)}%` }} />
    </div>
  );
}
