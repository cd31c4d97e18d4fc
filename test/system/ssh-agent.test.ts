import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { currentSockets, withLiveSshAgent } from '../../src/system/ssh-agent.ts';
import { eventually } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';

async function login() {
  const env = { SSH_AUTH_SOCK: join(scratch(), 'agent') };
  const agent = spawn('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK], { stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void agent.kill());
  // It has its signal handlers once it answers.
  await eventually(() => expect(existsSync(env.SSH_AUTH_SOCK)).toBe(true));
  execFileSync('ssh-add', ['-D'], { env: { ...env, PATH: process.env.PATH }, stdio: 'pipe' });
  return { env, end: (signal) => agent.kill(signal) && once(agent, 'exit') };
}

test('a saved ssh-agent is replaced only once it has gone, and only by a live one', async () => {
  const [first, second, third] = [await login(), await login(), await login()];
  expect(withLiveSshAgent(first.env, second.env)).toBe(first.env);
  expect(withLiveSshAgent({}, second.env)).toEqual({});

  await first.end('SIGTERM');
  expect(withLiveSshAgent(first.env, {})).toBe(first.env);
  const renewed = withLiveSshAgent(first.env, second.env);
  expect(renewed).toMatchObject(second.env);

  // As after a power cut, the socket is left from before the boot.
  await second.end('SIGKILL');
  utimesSync(second.env.SSH_AUTH_SOCK, 1, 1);
  expect(withLiveSshAgent(first.env, second.env)).toBe(first.env);
  const granted = [first.env.SSH_AUTH_SOCK, '/other.sock'];
  expect(currentSockets(granted, withLiveSshAgent(renewed, third.env))).toEqual([
    third.env.SSH_AUTH_SOCK,
    '/other.sock',
  ]);
});
