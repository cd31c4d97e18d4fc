import type { Team, TeamSettings } from '../../store/schema.ts';
import { plural } from '../../system/text.ts';
import { resultBranch } from '../workspace/layout.ts';
import { isPastDeadline } from './snapshot.ts';

/** The settings that `--follow-pr` changes. Given again, it renews the budget. */
export function following({ settings: { pullRequest } }: Team): Partial<TeamSettings> {
  const trouble = pullRequest?.trouble?.rateLimited ? pullRequest.trouble : undefined;
  const renewed = pullRequest && { ...pullRequest, rounds: [], spent: false, ended: undefined, trouble };
  return { autoPr: true, followPr: true, ...(renewed && { pullRequest: renewed }) };
}

/** Whether the watchdog reads the team's pull request from time to time. A hold only pauses that. */
export function isFollowing(team: Team, now: number): boolean {
  const { followPr, pullRequest } = team.settings;
  return followPr === true && pullRequest !== undefined && !pullRequest.ended && whyNotFollowed(team, now) === null;
}

function whyNotFollowed(team: Team, now: number): string | null {
  const { name, status, settings } = team;
  if (status === 'archived') return 'the team is archived';
  if (status === 'shutdown') return `the team is shut down (drover swarm resume ${name})`;
  if (!settings.watchdog) return `the team has no watchdog (drover swarm attach-watchdog ${name})`;
  return isPastDeadline(team, now) ? `the team's --until time has passed (drover swarm resume ${name})` : null;
}

/** A sentence on what has become of the pull request, or on how it is followed. Null if there is nothing to say. */
export function describeFollowing(team: Team, now: number): string | null {
  const { followPr, pullRequest } = team.settings;
  if (!pullRequest?.url) return null;
  const { url, ended, spent, trouble, rounds = [] } = pullRequest;
  if (ended) return `The pull request ${url} is ${ended}.`;
  if (!followPr) return null;
  if (spent) return describeSpent(team);
  const why = whyNotFollowed(team, now) ?? (team.held ? 'the team is on hold' : trouble?.text);
  if (why) return `The pull request ${url} is not followed just now: ${why}`;
  return `drover follows the pull request ${url}, and has had ${plural(rounds.length, 'round')} of feedback.`;
}

export function describeSpent({ name, settings: { pullRequest } }: Team): string {
  const rounds = plural(pullRequest?.rounds?.length ?? 0, 'round');
  return `The pull request ${pullRequest?.url} has more feedback, and its budget of ${rounds} is spent. Renew that: drover swarm pr ${name} --follow-pr`;
}

/** What a command that may lead to a push must say. Null if drover pushes nothing for the team unasked. */
export function describePushing(team: Team): string | null {
  const { autoPr, followPr, pullRequest } = team.settings;
  if (!autoPr || pullRequest?.ended || team.status === 'archived') return null;
  const to = `the branch ${resultBranch(team)} on ${pullRequest?.remote ?? 'the remote'}`;
  const then = pullRequest?.url ? `updates ${pullRequest.url}` : 'opens a draft pull request';
  const more = followPr ? ' Failed checks, conflicts and review comments become tasks, which are pushed too.' : '';
  return `As soon as the work of ${team.name} has passed, drover pushes it to ${to}, and ${then}.${more}`;
}
