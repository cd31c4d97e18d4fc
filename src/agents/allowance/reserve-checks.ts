import type { Environment, Provider } from '../../providers/provider.ts';
import { endOf, isSameAccount, listQuotas } from '../../store/quotas.ts';
import type { Agent } from '../../store/schema.ts';
import { localTime } from '../../system/clock.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { askVersion } from '../../system/version.ts';
import type { Context } from '../context.ts';
import { loginOf } from '../usage/windows.ts';
import { keepReserve } from './reserve.ts';

/** An agent that is to keep a reserve, with the environment that it is launched from. */
export interface Keeper extends Pick<Agent, 'provider' | 'spec'> {
  /** Null for one on another host, whose login cannot be seen from here. */
  env: Environment | null;
}

/**
 * What the owner must know before leaving: which programs cannot keep the reserve, and which have reached it already.
 * A reserve that was `asked` for with the flag is refused if no program can keep it.
 */
export async function checkReserve(ctx: Context, keepers: readonly Keeper[], asked: boolean): Promise<string[]> {
  const bound = keepers.filter(({ spec }) => spec.reserve);
  const distinct = new Map(bound.map((each) => [`${each.provider} ${each.env === null}`, each]));
  const findings = await Promise.all([...distinct.values()].map((each) => examine(ctx, each)));
  const warnings = [...new Set(findings.flatMap(({ warnings }) => warnings))];
  if (!asked || findings.length === 0 || findings.some(({ keeps }) => keeps)) return warnings;
  throw new DroverError(
    'usage',
    warnings.join(' ').replace(/^T/, 't'),
    'A reserve needs Claude Code or Codex on a subscription. --billing subscription hides API keys from them.',
    'To limit what is billed by the token, use --budget.',
  );
}

async function examine(ctx: Context, keeper: Keeper): Promise<{ keeps: boolean; warnings: string[] }> {
  const { spec, env } = keeper;
  const provider = ctx.provider(keeper.provider);
  if (env === null && provider.login) return { keeps: true, warnings: [] };
  const { reserve = 0 } = spec;
  const login = loginOf(provider, spec, env ?? {});
  const silent = login.silent ?? (await whyTooOld(provider, env ?? {}));
  const subject = `The reserve of ${reserve}%`;
  if (silent) return { keeps: false, warnings: [`${subject} cannot be kept for ${provider.title}: ${silent}.`] };

  const account = { host: ctx.home.host, provider: provider.name, login: login.name };
  const known = (await listQuotas(ctx.db)).filter((each) => isSameAccount(each, account));
  const warnings = known.flatMap((quota) => {
    const limit = Date.now() < endOf(quota) && keepReserve(quota, reserve, 1);
    if (!limit) return [];
    const waits = limit.level === 'out' ? 'does no work' : 'gets no task from a team';
    return `${limit.why} (${quota.usedPercent}% is used), so it ${waits} until ${localTime(endOf(quota))}.`;
  });
  if (login.doubt && known.length === 0)
    warnings.push(`${subject} may not be kept for ${provider.title}: ${login.doubt}, which may report no windows.`);
  return { keeps: true, warnings };
}

async function whyTooOld({ program, windowsSince }: Provider, env: Environment): Promise<string | null> {
  const path = program !== null && windowsSince !== undefined && findProgram(program, env.PATH);
  const version = path && (await askVersion(path, env)).version;
  if (!version || version.localeCompare(windowsSince ?? '', 'en', { numeric: true }) >= 0) return null;
  return `it reports its windows from version ${windowsSince}, and this is ${version}`;
}
