import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { inspectRepository } from '../../swarm/workspace/repository.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { readUserFile } from '../../system/files.ts';

/** What drover needs of a `team.json` that ainb wrote, of version 1 or 2. */
export interface AinbTeam {
  id: string;
  dir: string;
  createdAt: number | null;
  epic: string | null;
  beadsDir: string | null;
  shutDown: boolean;
  leader: string | null;
  workers: { session: string; branch: string | null }[];
  isolation: 'shared' | 'worktree';
  baseBranch: string | null;
  /** The person's checkout. Version 1 does not say. */
  checkout: string | null;
  /** It only chose ainb's spinner pattern, so it may not be what runs in the panes. */
  provider: string | null;
  verifyCommand: string | null;
  tickMinutes: number | null;
  autoPr: boolean;
}

const text = z.string().nullish();
const isolation = z.enum(['shared', 'worktree']).nullish();

const teamFile = z.object({
  team_id: z.string(),
  created_at: text,
  epic_id: text,
  beads_dir: text,
  status: text,
  leader: z.object({ session: text }).nullish(),
  members: z.array(z.object({ name: z.string(), session: text, branch: text })),
  isolation,
  config: z.object({ isolation_mode: isolation, base_branch: text, worktree_base_branch: text }).nullish(),
  worktree_path: text,
  provider: text,
  commands: z.object({ verify: text }).nullish(),
  ci: z.object({ auto_pr: z.boolean().nullish() }).nullish(),
  watchdog: z.object({ tick_min: z.coerce.number().nullish() }).nullish(),
});

/** Looks wherever ainb may keep its teams, for a person in the current folder. */
export async function findAinbTeam(name: string): Promise<AinbTeam> {
  const top = await inspectRepository(process.cwd()).catch(() => null);
  const usual = [process.cwd(), ...(top ? [top.repo] : []), homedir()].map((dir) => join(dir, '.claude', 'swarm'));
  const { SWARM_BASE_DIR: chosen } = process.env;
  const folders = [...new Set(chosen ? [resolve(chosen), ...usual] : usual)];
  const dir = folders.map((folder) => join(folder, name)).find((each) => existsSync(join(each, 'team.json')));
  if (dir !== undefined) return readAinbTeam(name, realpathSync(dir));
  throw new DroverError(
    'usage',
    `there is no team named "${name}", of drover's or in ${folders.join(' or ')}.`,
    "For a team of ainb's, run this in its project, or set SWARM_BASE_DIR.",
  );
}

export function readAinbTeam(name: string, dir: string): AinbTeam {
  const path = join(dir, 'team.json');
  const refuse = (why: string): DroverError => new DroverError('usage', `${path} is not a team file of ainb's: ${why}`);
  const content = readUserFile(path, 'team file');
  let value: unknown;
  try {
    value = JSON.parse(content);
  } catch (error) {
    throw refuse(messageOf(error));
  }
  const { data: file, error } = teamFile.safeParse(value);
  if (!file) throw refuse(`${error.issues[0]?.path.join('.') || 'the file'}: ${error.issues[0]?.message}`);
  if (file.team_id !== name) throw refuse(`its team_id is ${JSON.stringify(file.team_id)}, not "${name}"`);

  const mode = file.isolation ?? file.config?.isolation_mode ?? 'shared';
  const tickMinutes = file.watchdog?.tick_min ?? 0;
  return {
    id: name,
    dir,
    createdAt: Date.parse(file.created_at ?? '') || null,
    epic: file.epic_id || null,
    beadsDir: file.beads_dir || null,
    shutDown: file.status === 'shutdown',
    leader: file.leader?.session || null,
    workers: file.members.map((member) => ({
      session: member.session || `${name}-${member.name}`,
      branch: mode === 'worktree' ? member.branch || `${name}-${member.name}` : null,
    })),
    isolation: mode,
    baseBranch: file.config?.worktree_base_branch || file.config?.base_branch || null,
    checkout: file.worktree_path || null,
    provider: file.provider || null,
    verifyCommand: file.commands?.verify ?? null,
    tickMinutes: tickMinutes > 0 ? tickMinutes : null,
    autoPr: file.ci?.auto_pr ?? false,
  };
}
