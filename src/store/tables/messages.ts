import type { Generated, Selectable } from 'kysely';

/**
 * `unconfirmed` was typed, or was about to be. `doubtful` is the same, but drover has given up finding out.
 * `filed` is only for reading in the inbox. `withdrawn` lost its point before it was typed.
 */
export type MessageStatus = 'queued' | 'unconfirmed' | 'doubtful' | 'delivered' | 'filed' | 'withdrawn';

export interface MessageTable {
  seq: Generated<number>;
  id: string;
  recipient: string;
  sender: string;
  team: string | null;
  type: string;
  text: string;
  status: MessageStatus;
  /** The task attempt that it is about. It is withdrawn when that ends. */
  attempt: number | null;
  /** The last paste that held it. */
  typing: {
    at: number;
    generation: number;
    text: string;
    enters: number;
    /** A hook reported that the program took it. */
    heard?: boolean;
    /** It was made, and the program did not draw it. */
    unseen?: boolean;
    /** A space was sent after it, to see whether the program draws anything. */
    knocked?: boolean;
    /** It was seen in the composer, by itself or `mixed` with other keys. Those came after any Enter, which so did not send it. */
    shown?: 'alone' | 'mixed';
  } | null;
  pastes: number;
  createdAt: number;
  deliveredAt: number | null;
  /** When a person was first shown it. See `AWAITS_READER`. */
  seenAt: number | null;
}

export type Message = Selectable<MessageTable>;
