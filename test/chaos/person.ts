import { join } from 'node:path';
import { readIfExists } from '../../src/system/files.ts';
import type { Notice } from '../../src/watchdog/duties/notify/notice.ts';
import { DIALOG, type Stage, TEAM, TWIN } from './stage.ts';

export function readLines<Row>(path: string): Row[] {
  const lines = (readIfExists(path) ?? '').split('\n').slice(0, -1);
  return lines.filter((line) => line.startsWith('{') && line.endsWith('}')).map((line) => JSON.parse(line));
}

/**
 * The swarm's owner, who does nothing but what a notification asks for. So a run that ends with every task done and
 * every agent answering shows that each fault was either recovered or reported.
 */
export class Person {
  readonly alerts: Notice[] = [];
  readonly #stage: Stage;
  #todo: Notice[] = [];

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** What fails, as on a full disk, is tried again next time. */
  async attend(): Promise<void> {
    for (const notice of readLines<Notice>(join(this.#stage.logs, 'alerts.jsonl'))) {
      if (this.alerts.some(({ id }) => id === notice.id)) continue;
      this.alerts.push(notice);
      this.#todo.push(notice);
    }
    const todo = this.#todo.splice(0);
    for (const notice of todo) if (!(await this.#deal(notice))) this.#todo.push(notice);
  }

  async #deal({ event, agent: name, text }: Notice): Promise<boolean> {
    const stage = this.#stage;
    const drover = async (...args: string[]) => [0, 3].includes((await stage.drover(args)).status ?? -1);
    const agent = (await stage.agents()).find((each) => each.name === name);
    const session = `=${name}:`;
    switch (event) {
      case 'blocked': {
        const asked = (await stage.tmux('capture-pane', '-p', '-t', session)).stdout.split(DIALOG)[1];
        if (asked && !asked.includes(TWIN))
          await stage.tmux('copy-mode', '-q', '-t', session, ';', 'send-keys', '-t', session, '1');
        return true;
      }
      case 'draft':
        await stage.tmux('copy-mode', '-q', '-t', session, ';', 'send-keys', '-t', session, 'C-u');
        return true;
      case 'lost':
        return drover('restore', '--all');
      case 'task-blocked':
        return drover('task', 'retry', /^task (\S+)/.exec(text)?.[1] ?? '', '--team', TEAM);
      case 'breaker':
        // After a restart that failed, the watchdog goes on trying. A second one could end the launch that worked.
        return agent?.wanted === 'running' || drover('restart', name ?? '');
      case 'incident':
      case 'unknown':
      case 'starting':
        stage.harmed.add(agent?.placement?.process.pid ?? 0);
        return drover('restart', name ?? '');
      default:
        return true;
    }
  }
}
