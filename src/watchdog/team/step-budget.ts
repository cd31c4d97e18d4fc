import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { redact } from '../../store/redaction.ts';
import type { Team } from '../../store/schema.ts';
import { changeSettings, findTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { describeStep, isStepSpent, keyOf } from '../../swarm/team/decide/decide.ts';
import type { Step } from '../../swarm/team/decide/steps.ts';
import { isPassing } from '../../system/disk.ts';
import { messageOf } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';

/** Takes the step. A failure is stored against its budget, from which `decideTeam` times the next try or gives up. */
export async function withinBudget(
  ctx: Context,
  team: Team,
  step: Step,
  act: () => Promise<unknown>,
): Promise<unknown> {
  try {
    const result = await act();
    return team.settings.failedSteps?.[keyOf(step)] ? await note(ctx, team, step, null) : result;
  } catch (error) {
    // A full disk or an outage says nothing about the step. Its job is tried again for as long as that lasts.
    if (isPassing(error)) throw error;
    return note(ctx, team, step, oneLine(await redact(ctx.db, aboutTeam(team), messageOf(error)), 300));
  }
}

/** `why` is null for a success, which renews the budget. */
function note(ctx: Context, { name }: Team, step: Step, why: string | null): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const team = await findTeam(tx, name);
    if (!team) return;
    const now = Date.now();
    const { [keyOf(step)]: before, ...failedSteps } = team.settings.failedSteps ?? {};
    if (why !== null) {
      const failed = { at: [...(before?.at ?? []), now], why };
      failedSteps[keyOf(step)] = failed;
      const alert = isStepSpent(failed, now) && !isStepSpent(before, now);
      const text = `team ${name}: ${describeStep(name, step, failed, now)}`;
      if (alert || !before) await record(tx, aboutTeam(team), { event: 'step-failed', text, alert });
    }
    await changeSettings(tx, name, { failedSteps });
  });
}
