import { readWholeReview } from '../../../reports/review/read.ts';
import { reviewAsText } from '../../../reports/review/text.ts';
import { noteTeamsShown } from '../../../reports/seen.ts';
import type { Command } from '../../define.ts';
import { hasTerminal, type JsonOption, printStyled, report } from '../../output.ts';
import { walkThrough } from './review-walk.ts';

export function define(command: Command): void {
  command.argument('<team>', 'the team').jsonOperation(async (ctx, team: string, options: JsonOption) => {
    if (!options.json) await noteTeamsShown(ctx, [{ team }]);
    // An agent has a terminal too, but only a person decides.
    if (!options.json && hasTerminal() && !ctx.caller) return walkThrough(ctx, team);
    const review = await readWholeReview(ctx, team);
    if (options.json) report(options, review, '');
    else printStyled((terminal) => reviewAsText(review, terminal));
  });
  command.example('drover swarm review nightly', 'drover swarm review nightly | less');
}
