import { DroverError, orNull } from '../system/errors.ts';
import { readIfExists } from '../system/files.ts';
import { environmentName, environmentPath } from '../system/home.ts';
import type { Redactor } from '../system/secrets/redactor.ts';
import { ownWorkspace } from './agents.ts';
import type { Db } from './schema.ts';
import { databaseUrl, homeOf } from './sharing.ts';

/** Whose secrets a text may hold. With neither an agent nor a team, it is anyone's. */
export interface Owner {
  agent?: string | null;
  team?: string | null;
  /** The workspace that a command has just run in. Set-up may have written an `.env` there. */
  workspace?: string;
}

/**
 * The redactor for captured output and outbound text. It knows the environments that the owner was started in, this
 * process's, and the `.env` files of the owner's project. The scanner is loaded at the first call.
 */
export async function redactorFor(db: Db, { agent, team, workspace }: Owner = {}): Promise<Redactor> {
  const home = homeOf(db);
  const anyone = !agent && !team;
  const agents = await db
    .selectFrom('agents')
    .select(['name', 'team', 'spec'])
    .$if(!anyone, (query) => (agent ? query.where('name', '=', agent) : query.where('team', '=', team ?? '')))
    .execute();
  const teams = await db
    .selectFrom('teams')
    .select(['name', 'repo', 'settings'])
    .$if(!anyone, (query) => query.where('name', '=', team ?? agents[0]?.team ?? ''))
    .execute();
  // A member has its team's environment, and its clone is searched only for a text that is about that member.
  const own = agents.filter((each) => agent || each.team === null);
  const saved = [...own.map(({ name }) => name), ...teams.map(({ name }) => environmentName(name))];
  const folders = own.map((each) => [each.spec.cwd, ownWorkspace(each)?.repo ?? []].flat());
  const { Redactor } = await import('../system/secrets/redactor.ts');
  return new Redactor({
    environments: [
      ...saved.map((name) => readEnvironment(environmentPath(home, name))),
      process.env,
      { DROVER_DATABASE_URL: databaseUrl(home) ?? '' },
    ],
    projects: [...new Set([...teams.map(({ repo }) => repo), ...folders, workspace ?? []].flat())],
    afresh: workspace !== undefined,
    commands: teams.flatMap(({ settings }) => [settings.setupCommand ?? '', settings.verifyCommand ?? '']),
    names: [...agents, ...teams].map(({ name }) => name),
  });
}

export async function redact(db: Db, owner: Owner, text: string): Promise<string> {
  return (await redactorFor(db, owner)).text(text);
}

/** The same error without secrets, since it may quote what git, a hook or another program printed. */
export async function redactError(db: Db, error: unknown): Promise<unknown> {
  // A complaint about usage quotes only its caller's words, or the choices of a dialog.
  if (!(error instanceof Error) || (error instanceof DroverError && error.kind === 'usage')) return error;
  // The store may be the very thing that failed.
  const redactor = await redactorFor(db).catch(
    async () => new (await import('../system/secrets/redactor.ts')).Redactor({ environments: [process.env] }),
  );
  const hints = error instanceof DroverError && { hints: redactor.data(error.hints) };
  // Some kinds of error have only a getter for it.
  Object.defineProperty(error, 'message', { value: redactor.text(error.message), configurable: true });
  return Object.assign(error, hints);
}

/** A file that is damaged stops its agent's launch, and that must still be journaled. */
function readEnvironment(path: string): Record<string, string> {
  return orNull(() => JSON.parse(readIfExists(path) ?? '{}')) ?? {};
}
