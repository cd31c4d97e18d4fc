import { mkdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import type { Script } from '../../src/testkit/model/script.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';

/** A sandbox has a /tmp of its own, which would hide a lab there whatever its other rules. */
export function outsideTemp() {
  const folder = fileURLToPath(new URL('../../node_modules/.cache', import.meta.url));
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** A lab whose agents run any shell script that the test gives `inside`, as a model's tool call. */
export async function openShellLab(options: Parameters<typeof openLab>[0] = {}) {
  const scripts: string[] = [];
  const outputs = new Map<number, string>();
  const script: Script = ({ newest, toolResult }) => {
    const finished = toolResult === null ? null : /^(.*?)\n?finished (\d+)$/s.exec(toolResult);
    if (finished) outputs.set(Number(finished[2]), finished[1] ?? '');
    const asked = toolResult === null ? /script (\d+)/.exec(newest) : null;
    if (!asked) return { kind: 'say', text: 'Noted.' };
    return { kind: 'run', command: `(\n${scripts[Number(asked[1])]}\n) 2>&1; echo "finished ${asked[1]}"` };
  };
  const lab: Lab = await openLab({ parent: outsideTemp(), ...options, script });
  const inside = async (name: string, text: string) => {
    const index = scripts.push(text) - 1;
    await lab.ok('send', name, `Run script ${index}`);
    return eventually(() => outputs.get(index) ?? expect.fail(`no output from: ${text}`));
  };
  /** Runs each command by itself, and returns those that succeeded. */
  const succeeding = async (name: string, commands: string[]) => {
    const lines = commands.map((command, index) => `(${command}\n) >/dev/null 2>&1 && echo ${index}`);
    const output = await inside(name, lines.join('\n'));
    return output.split('\n').flatMap((index) => (index === '' ? [] : (commands[Number(index)] ?? index)));
  };
  return { ...lab, inside, succeeding };
}
