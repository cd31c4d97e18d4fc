import { homedir, tmpdir } from 'node:os';
import type { Agent } from '../../store/schema.ts';
import { isOnFullDisk } from '../../system/disk.ts';
import { agentDir, type Home } from '../../system/home.ts';
import { loadEnvironment } from '../launch/environment.ts';

/** The variables that move a program's conversations out of HOME. */
const PROGRAM_FOLDERS = /^(CLAUDE_CONFIG_DIR|(CODEX|COPILOT|GEMINI_CLI|GROK|XDG_DATA|XDG_STATE)_HOME)$/;

/** A folder that the agent must write to and whose disk is full; null if all have room. */
export function findFullFolder(home: Home, agent: Pick<Agent, 'name' | 'spec'>): string | null {
  const env = loadEnvironment(home, agent.name);
  const own = Object.entries(env).flatMap(([name, value]) => (PROGRAM_FOLDERS.test(name) ? value : []));
  return (
    [agentDir(home, agent.name), agent.spec.cwd, env.HOME ?? homedir(), env.TMPDIR ?? tmpdir(), ...own].find(
      isOnFullDisk,
    ) ?? null
  );
}
