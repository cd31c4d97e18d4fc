import { randomUUID } from 'node:crypto';
import type { LaunchRequest } from '../provider.ts';
import { type UserArguments, UUID } from './command-line.ts';

/** What a program has saved under an id. An `empty` conversation can be neither resumed nor started again. */
export type SavedState = 'unused' | 'empty' | 'resumable';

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
  savedStateOf: (id: string) => Promise<SavedState>,
): Promise<Picked> {
  if (user.picksConversation) return { pick: [], conversation: user.conversation, resumed: false };
  const earlier = request.conversation !== null && UUID.test(request.conversation) ? request.conversation : null;
  const savedState = earlier === null ? 'unused' : await savedStateOf(earlier);
  const id = earlier === null || savedState === 'empty' ? randomUUID() : earlier;
  const resumed = savedState === 'resumable';
  return { pick: [resumed ? '--resume' : '--session-id', id], conversation: id, resumed };
}

/** How much later than the start of its process a launch may be recorded. */
const LAUNCH_SLACK_MS = 60_000;

/** Whether a record that names a pid can be this launch's, rather than that of a dead process with the same pid. */
export function isSinceLaunch(at: number, launchedAt: number): boolean {
  return at >= launchedAt - LAUNCH_SLACK_MS;
}
