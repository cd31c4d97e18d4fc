import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { baselineNews } from '../../../swarm/gates/baseline.ts';
import { formatDuration } from '../../../system/duration.ts';
import { oneLine } from '../../../system/text.ts';
import { print } from '../../output.ts';

const CLEAR_LINE = '\r\x1b[K';

/** Shows the watchdog's first verify of the base until it ends, or until Ctrl-C leaves it running. */
export async function followBaseline(ctx: Context, team: Team): Promise<void> {
  let left = false;
  const leave = (): void => {
    left = true;
  };
  process.once('SIGINT', leave);
  print(`\nVerifying the base: ${team.settings.verifyCommand}\nThe team is at work. Ctrl-C leaves both running.`);
  const started = Date.now();
  let news = await baselineNews(ctx, team.name);
  while (news.state === 'running' && !left) {
    const elapsed = formatDuration(Math.floor((Date.now() - started) / 1000) * 1000);
    process.stdout.write(`${CLEAR_LINE}${oneLine(`${elapsed} ${news.text}`, (process.stdout.columns || 80) - 1)}`);
    await sleep(250);
    news = await baselineNews(ctx, team.name);
  }
  process.off('SIGINT', leave);
  process.stdout.write(CLEAR_LINE);
  if (news.state === 'running') print(`It goes on, and a failure will be an alert. See it: drover log ${team.name}`);
  else print(news.text.replace(/^./, (first) => first.toUpperCase()).replaceAll('\n', '\n  '));
}
