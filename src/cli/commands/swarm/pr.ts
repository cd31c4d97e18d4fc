import { callerEnvironment } from '../../../agents/launch/environment.ts';
import { askForPullRequest } from '../../../swarm/finish/pull-request/ask.ts';
import { describeFollowing, describePushing } from '../../../swarm/tasks/following.ts';
import { resultBranch } from '../../../swarm/workspace/layout.ts';
import { DroverError } from '../../../system/errors.ts';
import { oneLine, present } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { followPrOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(followPrOption())
    .jsonOperation(async (ctx, name: string, options: JsonOption & { followPr?: boolean }) => {
      const warn = (text: string): void => notice(`drover: ${text}`);
      const asking = askForPullRequest(ctx, name, { follow: options.followPr, env: callerEnvironment(), warn });
      const { team, report: result, pullRequest } = await withProgress(`Checking the work of ${name}`, asking);
      const { url, state, pushed, problem, refused } = pullRequest;
      const later = present([options.followPr && describePushing(team), describeFollowing(team, Date.now())]);
      if (problem) {
        const what = `${url ? `the pull request ${url} was not updated` : 'no pull request was opened'}: ${problem}`;
        const hints = present([pushed && `Pushed ${pushed}.`, ...later, `The report is ${result.report_md_path}`]);
        throw new DroverError(refused ? 'refused' : 'failed', what, ...hints);
      }
      const { ok, summary, attention, result_commit: commit } = result;
      const branch = { remote: team.settings.pullRequest?.remote, branch: resultBranch(team), commit };
      report(
        options,
        { team: name, url, state, ...branch, pushed: pushed !== undefined, ok, summary, attention },
        [`Team ${name}: ${summary}`, ...attention.map((line) => `  - ${oneLine(line, 300)}`), ...later].join('\n'),
      );
    });
  command.example('drover swarm pr nightly', 'drover swarm pr nightly --follow-pr');
}
