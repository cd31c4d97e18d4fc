import type { Match } from './regions.ts';
import type { Rule } from './rules.ts';

export const BLANK: Rule = { name: 'blank', state: 'starting', region: 'screen', pattern: /^\s*$/ };
/** It goes before the rules for kinds of dialog: a panel about usage is no cap, and one over a question is no question. */
export const PANEL: Rule = { name: 'panel', state: 'blocked', region: 'panel' };
export const ANY_DIALOG: Rule = { name: 'dialog', state: 'blocked', region: 'dialog' };
export const DRAFT: Rule = { name: 'draft', state: 'draft', region: 'composer', pattern: /\S/ };
export const EMPTY_COMPOSER: Rule = { name: 'empty-composer', state: 'idle', region: 'composer' };

/** For programs that show the cursor whenever the composer has the keys. */
const HIDDEN_CURSOR: Rule = {
  name: 'hidden-cursor',
  state: 'unknown',
  region: 'cursor',
  pattern: /hidden/,
  and: { region: 'composer' },
};

/**
 * A composer, its text and a spinner can all stay drawn while a list or a search has the keys. The footer then tells
 * how to move or get out. It goes before the rules for a busy screen and a draft.
 */
export const KEYS_ELSEWHERE: Rule = {
  name: 'keys-elsewhere',
  state: 'unknown',
  region: 'footer',
  pattern: /\besc(?: to | · |:| )(?:back|go back|close|dismiss)|↑\/?↓|↓\/↑|i-search:|^ *Find\b/im,
};

/** Weaker signs of the same. Some are in a busy footer too, so they count only on a screen that would be at rest. */
export const MODAL_FOOTER: Rule = {
  name: 'modal-footer',
  state: 'unknown',
  region: 'footer',
  pattern: /\besc(?: to |:| )(?:back|go back|close|cancel|dismiss|exit)|↑\/?↓|\bany key\b|i-search:/i,
};

/** The wording of a cap. It means one only in a place where the program itself reports failures. */
export const CAP =
  /(?:hit|reached|exceeded) your [\w -]{0,30}limit|hit a rate limit|(?<!not your |approaching )(?:usage|session|weekly|daily|monthly|\d.hour) limit (?:has been |was |is )?(?:reached|exceeded)|out of (?:extra )?usage|exhausted your|no quota|quota reached|usage.(?:exhausted|limit.reached)/i;

/** A narrow pane can break a dialog's words at any space, so each space in the pattern also matches the end of a row. */
export function wrapping(pattern: RegExp): RegExp {
  return new RegExp(pattern.source.replaceAll(' ', '\\s'), pattern.flags);
}

/** The rules for a turn that ended badly, given what marks the last entry as the program's own complaint. */
export function failureRules(failure: Match): Rule[] {
  return [
    { name: 'usage-limit', state: 'capped', region: 'entry', pattern: CAP, and: failure },
    { name: 'error', state: 'errored', region: 'entry', and: failure },
  ];
}

/** The last rules of a program that shows its cursor: it is idle, unless the keys are elsewhere or the turn failed. */
export function restingRules(failure: Match, ...own: Rule[]): Rule[] {
  return [MODAL_FOOTER, HIDDEN_CURSOR, ...failureRules(failure), ...own, EMPTY_COMPOSER];
}
