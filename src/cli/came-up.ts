import { homedir } from 'node:os';
import type { Context } from '../agents/context.ts';
import { inheritedEnvironment } from '../agents/launch/environment.ts';
import type { Environment } from '../providers/provider.ts';
import { watchdogStatus } from '../reports/status.ts';
import { folderRisks, foldersOf, macRisks } from '../setup/macos.ts';
import { listAgents } from '../store/agents.ts';
import type { Agent } from '../store/schema.ts';
import { openHome } from '../system/home.ts';
import { logoutRisk } from '../system/logout.ts';
import { run } from '../system/run.ts';
import { explainOption, remedyFor } from '../system/tmux/unattached.ts';
import { notice } from './output.ts';

/** How an agent that has just been launched stands, with the way out if it is at a dialog. */
export function describeCameUp({ name, state, reason }: Pick<Agent, 'name' | 'state' | 'reason'>): string {
  const line = `${name} is ${state}${reason ? `: ${reason}` : '.'}`;
  if (state === 'idle' || state === 'working') return line;
  const answer = state === 'blocked' ? `\n  Answer it:  drover answer ${name} LABEL` : '';
  return `${line}\n  See it:     drover peek ${name}${answer}`;
}

/** Says so if a program has no login. One that starts without would show it only once the person has left. */
export async function warnOfNoLogin(ctx: Context, members: readonly Agent[], callerEnv: Environment): Promise<void> {
  const here = members.filter(({ host }) => host === ctx.home.host);
  for (const agent of new Map(here.map((each) => [each.provider, each])).values()) {
    const provider = ctx.provider(agent.provider);
    const { title, program, loginCheck } = provider;
    if (!loginCheck || program === null) continue;
    // Not in the project, whose settings could run a command outside the sandbox.
    const options = { cwd: homedir(), env: inheritedEnvironment(callerEnv, provider, agent.spec), timeoutMs: 10_000 };
    const said = await run(program, loginCheck.args, options).catch(() => null);
    if (!said || !loginCheck.lacking.test(said.stdout)) continue;
    const remedy = `Run ${program} and log in. Then see that the team is at work: drover swarm status ${agent.team}`;
    warnOf([{ problem: `${title} says that it is not logged in, so it can do no work.`, remedy }]);
  }
}

/** Says so, while the person is still there, if detaching or logging out would end this agent, or macOS would hinder it. */
export function warnOfLogout(agent: Pick<Agent, 'placement' | 'socket' | 'spec'> | undefined): void {
  const option = agent?.placement?.endsUnattached;
  if (option) notice(`drover: agents here will end when you detach: ${explainOption(option)}.\n  ${remedyFor(option)}`);
  const risk = agent?.placement && logoutRisk(agent.placement.serverPid);
  if (risk) warnOf([risk]);
  if (agent) warnOf(macRisks(openHome(), agent.socket, foldersOf(agent)));
}

/** Says so if the service that is about to be installed could not reach drover itself, or where the agents work. */
export async function warnOfDeniedFolders({ db, home }: Context): Promise<void> {
  warnOf(folderRisks(home, (await listAgents(db, { host: home.host })).flatMap(foldersOf)));
}

function warnOf(risks: readonly { problem: string; remedy: string }[]): void {
  for (const { problem, remedy } of risks) notice(`drover: ${problem}\n  ${remedy}`);
}

/** Says so if a person has switched supervision off, since a new agent does not switch it back on. */
export async function warnIfUnwatched(ctx: Context): Promise<void> {
  const { mode, held, warning } = await watchdogStatus(ctx);
  if (warning !== null && (mode !== 'on' || held)) notice(`drover: ${warning}`);
}
