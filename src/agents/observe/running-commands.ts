import type { Agent } from '../../store/schema.ts';
import { innerPid, type ProcessInfo, processTable } from '../../system/process-table.ts';
import { family, findOwned, startTime } from '../../system/processes.ts';
import type { Context } from '../context.ts';
import { agentMark } from '../launch/marks.ts';

/**
 * What the agent's commands started between two times and still runs, with its descendants. The program itself, its
 * sandbox and its servers are left out, whenever they started.
 */
export function findCommands(ctx: Context, agent: Agent, from: number, to: number): ProcessInfo[] {
  const { placement } = agent;
  // What a helper runs for several sessions cannot be told apart.
  if (!placement || placement.shared) return [];
  const owned = findOwned(placement.process, agentMark(ctx.home, agent.name));
  const [root] = family(placement.process, owned);
  const program = new Set(root && programOf(root, owned, ctx.provider(agent.provider).screen.composerless ?? false));
  const rest = owned.filter((each) => !program.has(each));
  return rest
    .filter(({ parent }) => !rest.some(({ pid }) => pid === parent))
    .filter((first) => startTime(first) >= from - processTable.startErrorMs && startTime(first) <= to)
    .flatMap((first) => family(first, rest));
}

/**
 * Every known program talks to an MCP or language server through its input and output, and runs a command in a process
 * group of its own with no such input. A plain script runs all in one group, and gives `command &` no terminal to read.
 */
function programOf(root: ProcessInfo, owned: readonly ProcessInfo[], isScript: boolean): ProcessInfo[] {
  const parts = [root];
  const servers: ProcessInfo[] = [];
  for (const part of parts) {
    // A sandbox's first process starts the program as its second, and takes in every orphan.
    const takesOrphans = innerPid(part.pid) === 1;
    for (const child of owned.filter(({ parent }) => parent === part.pid)) {
      if (takesOrphans && innerPid(child.pid) !== 2) continue;
      const [input, output] = processTable.streams(child.pid);
      const inGroup = child.group === root.group || child.group === root.foreground;
      if (input === 'pipe' && output === 'pipe') servers.push(...family(child, owned));
      else if (takesOrphans || (inGroup && (!isScript || input === 'terminal'))) parts.push(child);
    }
  }
  return [...parts, ...servers];
}
