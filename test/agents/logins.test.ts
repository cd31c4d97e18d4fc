import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { chatGptLogin, startTokenServer } from './token-server.ts';

interface Login {
  /** How long a new token lasts. With a short one, the program renews it at every step. */
  lifetimeS: number;
  /** It takes no lock, so two that renew at once both send the same token, with or without a sandbox. */
  unlocked?: boolean;
  /** Has the program use the token server. */
  prepare(lab: Lab, url: string): void;
  file: string;
  expired(refresh: string, url: string): object;
}

const LOGINS: Record<string, Login> = {
  claude: {
    lifetimeS: 100,
    prepare: (lab) => delete lab.env.ANTHROPIC_API_KEY,
    file: '.claude/.credentials.json',
    expired: (refreshToken) => ({
      claudeAiOauth: { accessToken: 'old', refreshToken, expiresAt: Date.now(), scopes: ['user:inference'] },
    }),
  },
  codex: {
    lifetimeS: 86_400,
    unlocked: true,
    prepare(lab, url) {
      lab.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${url}/token`;
      const config = '../home/.codex/config.toml';
      // It counts its tips in this file, and a replaced file restarts the sandboxed agents.
      lab.write(config, `chatgpt_base_url = "${url}"\ntui.show_tooltips = false\n${lab.read(config)}`);
    },
    file: '.codex/auth.json',
    expired: (refresh) => chatGptLogin(refresh, 0),
  },
  grok: {
    lifetimeS: 100,
    prepare: (lab, url) => Object.assign(lab.env, { GROK_OIDC_ISSUER: url, GROK_OIDC_CLIENT_ID: 'test' }),
    file: '.grok/auth.json',
    expired(refresh_token, url) {
      const now = new Date().toISOString();
      const issuer = { auth_mode: 'oidc', oidc_issuer: url, oidc_client_id: 'test' };
      const login = { key: 'old', refresh_token, user_id: 'owner', create_time: now, expires_at: now, ...issuer };
      return { [`${url}::test`]: login };
    },
  },
};

test.each(Object.entries(LOGINS))(
  'two sandboxed agents and the owner renew one %s login, and none uses a spent token',
  async (name, login) => {
    const lab = await openLab({ providers: [name] });
    const server = await startTokenServer(lab.dir, 'platform.claude.com', login.lifetimeS);
    Object.assign(lab.env, server.env);
    login.prepare(lab, server.url);
    const file = `../home/${login.file}`;
    const limit = pLimit(login.unlocked ? 1 : 3);
    const confined = ['--permissions', 'sandbox'];

    /** Starts these agents on a login that has expired: together if the program locks it, and else in turn. */
    const renew = async (agents: Record<string, string[]>): Promise<void> => {
      const before = server.renewals;
      lab.write(file, JSON.stringify(login.expired(`refresh-${before}`, server.url)), 0o600);
      const talk = async ([agent, flags]: [string, string[]]): Promise<string | null> => {
        await lab.spawn(agent, ...flags);
        await lab.ok('send', agent, `SAY:hello-${agent}`, '--wait', '60s');
        await eventually(() => expect(lab.timesHeard(`hello-${agent}`)).toBe(1));
        return (await lab.reaches(agent, 'idle', 1)).conversation;
      };
      const conversations = await Promise.all(Object.entries(agents).map((agent) => limit(() => talk(agent))));
      expect(new Set(conversations.filter(Boolean)).size).toBe(conversations.length);
      expect(server.refused).toEqual([]);
      expect(server.renewals).toBeGreaterThan(before);
      await eventually(() => expect(lab.read(file)).toContain(`"refresh-${server.renewals}"`));
      for (const agent of Object.keys(agents)) await lab.ok('stop', agent);
    };

    // A program's first start rewrites its settings, which would restart the sandboxed agents.
    await renew({ first: ['--cwd', lab.dir] });
    await renew({ alone: confined });
    // A slow answer keeps the lock held while the others come to need it.
    server.beforeAnswer = () => sleep(300);
    await renew({ a: confined, b: confined, owner: ['--cwd', lab.dir] });
  },
);

test('`swarm create` says so when Claude Code has no login, and the team goes on once there is one', async () => {
  const script = workerScript(() => commitSteps('Write a', { a: 'a\n' }));
  const lab = await openLab({ providers: ['claude'], script });
  delete lab.env.ANTHROPIC_API_KEY;
  const plan = lab.write('../plan.md', '- [ ] a: Write a\n');
  const flags = ['--name', 't', '--agents', '1', '--provider', 'claude', '--isolation', 'worktree'];
  const { stderr } = await lab.run(
    'swarm',
    'create',
    '--plan',
    plan,
    '--permissions',
    'sandbox',
    '--verify-cmd',
    'true',
    ...flags,
  );
  expect(stderr).toMatch(/Claude Code says that it is not logged in.*Run claude and log in/s);
  await lab.reaches('t-agent-1', 'errored');

  const claudeAiOauth = { accessToken: 'new', expiresAt: Date.now() + 86_400_000, scopes: ['user:inference'] };
  lab.write('../home/.claude/.credentials.json', JSON.stringify({ claudeAiOauth }), 0o600);
  expect(await lab.ok('swarm', 'wait', 't', '--timeout', '60s')).toContain('1 of 1 task done');
});
