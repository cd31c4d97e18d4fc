import type { NewTask } from '../../../store/tasks.ts';
import { type GitHub, hasWriteAccess, nullOnStatus } from '../../../system/gh.ts';
import { listSome, oneLine, plural, present } from '../../../system/text.ts';
import { visibleCharacters, visibleText } from '../../../system/visible-text.ts';
import type { LeftOut } from '../contract.ts';
import { findTerms, termsOf } from '../plans/terms.ts';
import { type Issue, readThread, type Written } from './api.ts';

/** What workers may read of one issue. */
export interface Taken extends Pick<NewTask, 'title' | 'description' | 'terms'> {
  /** Its text and each comment, in which to look for blockers. */
  texts: string[];
  hadHiddenText: boolean;
  leftOut: LeftOut[];
  warnings: string[];
}

/** Says why a text is not to be trusted, or null if it is. */
export type Doubt = (text: Omit<Written, 'body'>) => Promise<string | null>;

/** It asks GitHub once about each account. */
export function doubter(github: GitHub): Doubt {
  const access = new Map<string | null, Promise<boolean | null>>();
  const about = async (login: string | null, did: string): Promise<string | null> => {
    if (!access.has(login)) access.set(login, hasWriteAccess(github, login).catch(nullOnStatus(403)));
    const canWrite = await access.get(login);
    if (canWrite) return null;
    if (canWrite === null) return "GitHub does not tell gh's login who has write access, since it has none itself";
    if (login === null) return `it was ${did} by an account that is deleted`;
    return `it was ${did} by ${login.endsWith('[bot]') ? 'a bot' : 'someone without write access'}`;
  };
  return async ({ author, editor }) =>
    (await about(author, 'written')) ?? (editor === undefined ? null : about(editor, 'last edited'));
}

/** `named` means that the owner gave its number, and so vouches for its title and text. */
export async function takeIssue(github: GitHub, issue: Issue, named: boolean, doubt: Doubt): Promise<Taken | LeftOut> {
  const where = `#${issue.number}`;
  const author = issue.user?.login ?? null;
  // Not even its title is shown, since an agent may be reading.
  const refused = (why: string): LeftOut => ({ where, text: `an issue by ${accountOf(author)}`, why });
  const ofAuthor = await doubt({ author });
  if (ofAuthor && !named) return refused(ofAuthor);
  const { own, comments } = await readThread(github, issue);
  const unvouched = await doubt(own);
  if (unvouched && !named) return refused(unvouched);

  const kept: Written[] = [];
  const dropped = new Map<string, Written[]>();
  for (const comment of comments ?? []) {
    const why = comment.minimized ? 'it is hidden on GitHub' : await doubt(comment);
    if (why) dropped.set(why, [...(dropped.get(why) ?? []), comment]);
    else kept.push(comment);
  }
  const leftOut = [...dropped].map(([why, some]) => {
    const authors = listSome([...new Set(some.map((each) => accountOf(each.author)))], 3);
    return { where, text: `${plural(some.length, 'comment')} by ${authors}`, why };
  });
  if (!comments) leftOut.push({ where, text: 'every comment', why: 'this server does not say whether it is hidden' });

  const sources = [own, ...kept].map(({ body }) => body);
  const texts = sources.map(visibleText);
  const [body = '', ...remarks] = texts;
  const said = remarks.flatMap((text, at) => (text ? `A comment by ${kept[at]?.author}:\n${text}` : []));
  // A check runs a command, and a waiver lets tests be changed. Naming an issue gives its author neither.
  const lines = texts.slice(unvouched ? 1 : 0).flatMap((text) => findTerms(text.split('\n')));
  const hasIgnored = unvouched !== null && findTerms(body.split('\n')).length > 0;
  return {
    title: oneLine(visibleCharacters(issue.title)) || `Issue ${issue.number}`,
    description: [body, ...said].filter(Boolean).join('\n\n'),
    terms: termsOf(lines) ?? null,
    texts,
    hadHiddenText: oneLine(sources.join(' ')) !== oneLine(texts.join(' ')),
    leftOut,
    warnings: present([
      unvouched && `${where} is taken only because you named it: ${unvouched}.`,
      hasIgnored &&
        `The verify: and changes-tests: lines of ${where} stay as text. Only those with write access may give them.`,
      ...lines
        .filter(({ value }) => value === null)
        .map(({ text }) => `${where}: "${text}" was not understood, so it stays as text.`),
    ]),
  };
}

function accountOf(login: string | null): string {
  return oneLine(login ?? 'a deleted account', 60);
}
