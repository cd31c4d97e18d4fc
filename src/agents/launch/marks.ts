import { join } from 'node:path';
import type { Agent } from '../../store/schema.ts';
import { agentDir, type Home } from '../../system/home.ts';
import type { Pane } from '../../system/tmux/panes.ts';

/** How every generation's mark starts. */
export function agentMark(home: Home, name: string): string {
  return `${home.id}:${name}:`;
}

/** Names one launch: it is the tag on its pane and a variable in each of its processes. */
export function launchMark(home: Home, agent: Pick<Agent, 'name' | 'generation'>): string {
  return `${agentMark(home, agent.name)}${agent.generation}`;
}

/** The agent's panes, of any generation. */
export function panesOf(home: Home, name: string, panes: readonly Pane[] | null): Pane[] {
  return (panes ?? []).filter((pane) => pane.tag.startsWith(agentMark(home, name)));
}

/** Where the witness of its last launch writes how its tmux server ended. */
export function witnessPath(home: Home, name: string): string {
  return join(agentDir(home, name), 'tmux-witness.txt');
}
