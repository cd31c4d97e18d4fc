import pLimit from 'p-limit';
import { DroverError } from '../../../system/errors.ts';
import { baseRepository, type GhPlace, type GitHub, gh, remoteRepository } from '../../../system/gh.ts';
import { gitList } from '../../../system/git.ts';
import { listSome, oneLine } from '../../../system/text.ts';
import { findFault, MAX_TASKS } from '../../tasks/graph.ts';
import type { LeftOut, Opening } from '../contract.ts';
import {
  checkRepository,
  findIssue,
  hasLabel,
  type Issue,
  listLabelled,
  listRelated,
  nameOf,
  referenceTo,
} from './api.ts';
import { arrange, type Links, type Mention, mentionsIn } from './order.ts';
import { doubter, type Taken, takeIssue } from './text.ts';

/** GitHub limits how many requests may be open at once. */
const AT_ONCE = 4;
const NUMBERS = /^[\s,]*(#?\d+(?:[\s,]+|$))+$/;
const UNSEEN = "an issue that gh's login cannot see";

/** `asked` is a label or a list of numbers. Only `byPerson` does a number vouch for an issue. It changes nothing. */
export async function readIssues(asked: string, place: GhPlace, byPerson: boolean): Promise<Opening> {
  const label = NUMBERS.test(asked) ? null : asked.replace(/^label:/, '').trim();
  if (label === '') throw usage('--issues needs a label, or numbers such as 12,14.');
  const github = await openRepository(place);
  const issues = label === null ? await findNumbered(github, asked) : await findLabelled(github, label);
  if (issues.length > MAX_TASKS) throw usage(`a team may have at most ${MAX_TASKS.toLocaleString('en')} tasks.`);

  const [doubt, resolve] = [doubter(github), resolver(github)];
  const read = await eachOf(issues, async (issue): Promise<LeftOut | (Taken & Links & { id: string })> => {
    const id = `#${issue.number}`;
    if (issue.pull_request) return { where: id, text: 'a pull request', why: 'it is no issue' };
    if (issue.state !== 'open') return { where: id, text: 'an issue', why: 'it is closed' };
    const taken = await takeIssue(github, issue, byPerson && label === null, doubt);
    if ('why' in taken) return taken;
    const links: Links = { blockers: [], parts: [] };
    for (const kind of ['blockers', 'parts'] as const)
      links[kind] = (await listRelated(github, issue, kind)).map((each) => each ?? UNSEEN);
    for (const mention of taken.texts.flatMap(mentionsIn)) {
      const open = await resolve(mention);
      if (open && open !== id) links[mention.isPart ? 'parts' : 'blockers'].push(open);
    }
    return { ...taken, ...links, id };
  });
  const readable = read.filter((each) => 'id' in each);
  const { after, waiting } = arrange(new Map(readable.map((each) => [each.id, each])));
  const taken = readable.filter(({ id }) => after.has(id));
  const refused = read.flatMap((each) => {
    if ('why' in each) return each;
    const lacks = waiting.get(each.id);
    return lacks
      ? { where: each.id, text: each.title, why: `it waits for ${listSome(lacks)}, which this team will not do` }
      : [];
  });
  const what = `${nameOf(github)}${label === null ? '' : ` labelled ${JSON.stringify(oneLine(label))}`}`;
  if (taken.length === 0) {
    const whys = refused.slice(0, 10).map(({ where, why }) => `${where} is left out because ${why}.`);
    const hint = 'A person may name the open issues that they have read, with those that they wait for: --issues 12,14';
    throw usage(`no issue of ${what} can be taken.`, ...whys, hint);
  }
  const fault = findFault([...after].map(([id, earlier]) => ({ id, after: earlier })));
  if (fault) throw usage(`the issues of ${what}: ${fault.why}`, 'Take one of those blockers off, on GitHub.');

  const hidden = taken.filter(({ hadHiddenText }) => hadHiddenText).map(({ id }) => id);
  const leftOut = [...refused, ...taken.flatMap((each) => each.leftOut)];
  if (hidden.length > 0)
    leftOut.push({ where: listSome(hidden, 5), text: 'some text', why: "GitHub's page does not show it" });
  return {
    source: {
      kind: 'issues',
      repository: nameOf(github),
      ...((await hasOtherRemote(github)) && { forked: true }),
      parts: Object.fromEntries(taken.map(({ id, parts }) => [taskOf(id), parts.map(taskOf)])),
    },
    understood: { format: 'GitHub issues', order: 'parallel', leftOut },
    preamble: `The tasks are issues of ${nameOf(github)} on GitHub, and their ids are the issues' numbers. All that you should read of an issue is in its task: do not fetch it, comment on it or close it. Do not write "Fixes #N" or "Closes #N" in a commit message, since the pull request says what it closes.`,
    tasks: taken.map(({ id, title, description, terms = null }) => {
      return { id: taskOf(id), title, description, terms, after: after.get(id)?.map(taskOf) ?? [], status: 'open' };
    }),
    warnings: taken.flatMap(({ warnings }) => warnings),
  };
}

async function openRepository(place: GhPlace): Promise<GitHub> {
  const repository = await baseRepository(place);
  if (repository) return checkRepository({ ...place, ...repository });
  // Without gh, no host but github.com is known. That is then the cause to report.
  await gh(place, ['--version']);
  throw usage(`no remote of ${place.cwd} is on GitHub.`, 'Add one or, for GitHub Enterprise, log in: gh auth login');
}

async function findLabelled(github: GitHub, label: string): Promise<Issue[]> {
  const issues = await listLabelled(github, label);
  if (issues.length > 0) return issues;
  if (await hasLabel(github, label))
    throw usage(`${nameOf(github)} has no open issue labelled ${JSON.stringify(label)}.`);
  const hint = '--issues takes one label, or numbers such as 12,14. List the labels: gh label list';
  throw usage(`${nameOf(github)} has no label ${JSON.stringify(label)}.`, hint);
}

async function findNumbered(github: GitHub, asked: string): Promise<Issue[]> {
  if (!asked.includes('#') && (await hasLabel(github, asked.trim()))) {
    const hint = `Say which: --issues 'label:${asked.trim()}' or --issues '#${asked.trim()}'`;
    throw usage(`${asked.trim()} is a number, and also a label of ${nameOf(github)}.`, hint);
  }
  return eachOf([...new Set(asked.match(/\d+/g)?.map(Number))], async (number) => {
    const issue = await findIssue(github, number);
    if (!issue) throw usage(`${nameOf(github)} has no issue #${number} that gh's login can read.`);
    const now = referenceTo(github, issue);
    if (now !== `#${number}`) throw usage(`#${number} has been moved out of ${nameOf(github)}, and is now ${now}.`);
    return issue;
  });
}

/** Looks each mention up once, and gives null for an issue that is closed. One that cannot be read may be open. */
function resolver(github: GitHub): (mention: Mention) => Promise<string | null> {
  const known = new Map<string, Promise<Issue | null>>();
  return async ({ host = github.host, repository = nameOf(github), number }) => {
    const [owner = '', name = ''] = repository.split('/');
    const written = `${repository}#${number}`;
    if (host.toLowerCase().replace(/^www\./, '') !== github.host) return `${host}/${written}`;
    if (!known.has(written)) known.set(written, findIssue({ ...github, owner, name }, number));
    const issue = await known.get(written);
    if (!issue) return `${written} (not found)`;
    return issue.state === 'open' ? referenceTo(github, issue) : null;
  };
}

async function hasOtherRemote(github: GitHub): Promise<boolean> {
  const all = await eachOf(await gitList(github.cwd, ['remote']), (remote) => remoteRepository(github, remote));
  return all.some((each) => each && nameOf(each).toLowerCase() !== nameOf(github).toLowerCase());
}

/** After a failure, which may be a rate limit, it begins no more. */
function eachOf<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(AT_ONCE);
  return Promise.all(items.map((item) => limit(work, item))).finally(limit.clearQueue);
}

function taskOf(reference: string): string {
  return reference.replace(/^#/, '');
}

function usage(why: string, ...hints: string[]): DroverError {
  return new DroverError('usage', why, ...hints);
}
