import type { Layout } from './layout.ts';
import { textOf } from './rows.ts';

const SPINNER = /[\u2800-\u28ff·•◦●○◉◎◯⏺✢✳✶✻✽◐◑◒◓◆◇⊶⊷■⬝]|(?<=^|\s)[|/\\*-](?=\s|$)/g;
const TIMER = /\b(?:\d+(?:\.\d+)?(?:ms|[hms]) ?)+(?![a-z])|\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?\b/gi;
const COUNTER = /\b\d[\d.]*k? tokens\b|\b\d[\d.]* [KM]?i?B\b|⇣[\d.]+k?/g;

/**
 * The text that changes only when the agent gets somewhere. Of the live rows it keeps just the counts of what
 * has streamed and the reasoning that `heading` finds, since hints, tips and retry counts change in a hang too.
 */
export function contentOf(layout: Layout, heading?: RegExp): string {
  const status = textOf(layout.status);
  return [
    ...layout.transcript.map((row) => row.text).filter((text) => !/\bRetrying\.\.\.$/.test(text)),
    layout.dialog?.text ?? '',
    heading?.exec(status)?.[0] ?? '',
    ...(`${status}\n${textOf(layout.footer)}`.match(COUNTER) ?? []),
  ]
    .map(withoutTimers)
    .map((text) => text.replace(/\s{2,}|[^\S ]/g, ' ').trim())
    .filter((text) => text !== '')
    .join('\n');
}

export function withoutTimers(text: string): string {
  return text.replace(SPINNER, '').replace(TIMER, '');
}
