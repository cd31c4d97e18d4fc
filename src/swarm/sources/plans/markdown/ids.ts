import type { Entry } from './entries.ts';

// Gives each entry its id.

const NAME = /^[*`]*([\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63})[*`]*(?::[*`]*\s+|：\s*)(\S.*)$/u;

/** The id is the author's number, or the word before a colon, or else the entry's place in the plan. */
export function giveIds(entries: readonly Entry[]): void {
  const listNumbers = entries.flatMap(({ block }) => block.box?.listNumber ?? []);
  // Markdown lets every item of a list be "1.".
  const listsCount = new Set(listNumbers).size === listNumbers.length;
  const written = entries.map((entry) => {
    const [, word, title] = (entry.number || entry.whole ? null : NAME.exec(entry.title)) ?? [];
    const listed = listsCount && !entry.whole ? entry.block.box?.listNumber : undefined;
    return { entry, word, title, name: entry.isText ? undefined : (entry.number ?? word ?? listed) };
  });
  const uses = new Map<string | undefined, number>();
  for (const { name } of written) uses.set(name, (uses.get(name) ?? 0) + 1);
  const given = new Map<string, number>();
  let place = 0;
  for (const { entry, word, title, name } of written) {
    if (!entry.whole) place++;
    // "fix: the login" and "fix: the logout" start alike, and that is all.
    const isOwn = name !== undefined && (word === undefined || uses.get(name) === 1);
    const placed = entry.whole ? `${entry.whole.id}.${entry.whole.parts.indexOf(entry) + 1}` : String(place);
    const wanted = isOwn ? name : uses.has(placed) ? `task-${placed}` : placed;
    const count = (given.get(wanted) ?? 0) + 1;
    given.set(wanted, count);
    // A heading that is repeated may be a note about its task, so that is left to be refused.
    const id = count > 1 && entry.block.box ? `${wanted}_${count}` : wanted;
    Object.assign(entry, { id, name: name ?? id, title: (isOwn && title) || entry.title });
  }
}
