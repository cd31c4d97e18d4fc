import { randomUUID } from 'node:crypto';
import type { LaunchRequest } from '../provider.ts';
import { type UserArguments, UUID } from './command-line.ts';

/** What a program has saved under an id. An `empty` conversation can be neither resumed nor started again. */
export type Standing = 'unused' | 'empty' | 'resumable';

interface Picked {
  /** The arguments that open the conversation. */
  pick: string[];
  conversation: string | null;
  resumed: boolean;
}

/** For the programs that take `--session-id UUID` to begin a conversation and `--resume UUID` to go on with it. */
export async function pickConversation(
  request: LaunchRequest,
  user: UserArguments,
  standingOf: (id: string) => Promise<Standing>,
): Promise<Picked> {
  if (user.picksConversation) return { pick: [], conversation: user.conversation, resumed: false };
  const earlier = request.conversation !== null && UUID.test(request.conversation) ? request.conversation : null;
  const standing = earlier === null ? 'unused' : await standingOf(earlier);
  const id = earlier === null || standing === 'empty' ? randomUUID() : earlier;
  const resumed = standing === 'resumable';
  return { pick: [resumed ? '--resume' : '--session-id', id], conversation: id, resumed };
}

/** How much later than the start of its process a launch may be recorded. */
const LAUNCH_SLACK_MS = 60_000;

/** Whether a record that names a pid can be this launch's, rather than that of a dead process with the same pid. */
export function isSinceLaunch(at: number, launchedAt: number): boolean {
  return at >= launchedAt - LAUNCH_SLACK_MS;
}
