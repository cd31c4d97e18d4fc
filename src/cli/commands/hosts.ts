import type { Context } from '../../agents/context.ts';
import { type HostStatus, readHosts } from '../../reports/hosts.ts';
import { copyStore } from '../../store/copy.ts';
import { databaseUrl, isShared } from '../../store/sharing.ts';
import { forgetHost } from '../../swarm/team/hosts/abandon.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { openHome } from '../../system/home.ts';
import { oneLine, plural } from '../../system/text.ts';
import type { Command } from '../define.ts';
import { columns, type JsonOption, report } from '../output.ts';

const HOW_TO_SHARE = 'Set DROVER_DATABASE_URL; see docs/hosts.md.';

export function define(command: Command): void {
  command.jsonOperation(async (ctx, options: JsonOption) => {
    const hosts = isShared(ctx.db) ? await readHosts(ctx) : [];
    report(options, { hosts }, describeHosts(ctx, hosts));
  });
  command.example('drover hosts');

  command
    .verb(
      'copy-store',
      "Copy this machine's SQLite store into an empty PostgreSQL database, and go on with that",
      'DROVER_DATABASE_URL=postgres://drover@db/drover drover hosts copy-store',
    )
    .jsonOption()
    .action(async (options: JsonOption) => {
      const home = openHome();
      const url = databaseUrl(home);
      if (url === null) throw new DroverError('usage', 'there is no database to copy to.', HOW_TO_SHARE);
      const copied = await copyStore(home, url);
      const rows = Object.entries(copied).map(([table, count]) => [`  ${table}`, String(count)]);
      report(options, { copied }, `Copied:\n${columns(rows)}\nJoin the other hosts: drover watchdog start`);
    });

  command
    .verb('forget', 'Forget a host that is gone for good, and its agents', 'drover hosts forget old-laptop')
    .argument('<host>', 'the host')
    .jsonOperation(async (ctx, host: string, options: JsonOption) => {
      if (!isShared(ctx.db)) throw new DroverError('usage', 'this store has no other hosts.', HOW_TO_SHARE);
      const agents = await forgetHost(ctx, host);
      report(options, { host, agents }, `Host ${host} is forgotten, with ${plural(agents.length, 'agent')}.`);
    });
}

function describeHosts(ctx: Context, hosts: readonly HostStatus[]): string {
  if (!isShared(ctx.db)) return `This machine keeps a store of its own, so it is the only host.\n${HOW_TO_SHARE}`;
  const rows = hosts.map((host) => [
    `${host.name}${host.self ? ' (this)' : ''}`,
    host.up ? 'up' : 'silent',
    `${formatDuration(Math.round(host.heartbeatAgeMs / 1000) * 1000)} ago`,
    `${host.agents}${host.maxAgents === null ? '' : `/${host.maxAgents}`}`,
    `${(host.freeMemoryMb / 1024).toFixed(1)} GB`,
    host.programs.join(', ') || '-',
    oneLine(host.repositories.map(({ path }) => path).join(', ')) || '-',
  ]);
  const table =
    rows.length > 0
      ? [columns([['HOST', 'STATE', 'HEARTBEAT', 'AGENTS', 'FREE', 'PROGRAMS', 'REPOSITORIES'], ...rows])]
      : [];
  const joined = hosts.some(({ self, up }) => self && up);
  return [...table, ...(joined ? [] : ['Other hosts cannot reach this one until: drover watchdog start'])].join('\n');
}
