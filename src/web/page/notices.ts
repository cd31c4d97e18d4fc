import type { Tone } from '../../reports/activity.ts';
import { Shared } from './hooks.ts';

/** What became of an action. It stays until it is dismissed, or the same action is tried again. */
export interface Notice {
  what: string;
  text: string;
  tone: Tone;
}

export const notices = new Shared<Notice[]>([]);

export function tell(what: string, text: string, tone: Tone): void {
  dismiss(what);
  notices.set([...notices.value, { what, text, tone }]);
}

export function dismiss(what: string): void {
  notices.set(notices.value.filter((notice) => notice.what !== what));
}
