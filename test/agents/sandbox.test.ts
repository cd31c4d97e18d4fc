import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { getTask } from '../../src/store/tasks.ts';
import type { ModelRequest, Reply } from '../../src/testkit/model/script.ts';
import { writeCall } from '../../src/testkit/model/tools.ts';
import { workerScript } from '../../src/testkit/model/worker.ts';
import { eventually, type Lab, openLab } from '../support/lab.ts';
import { EVERYDAY, PROJECT } from './everyday.ts';

interface Program {
  /** A login of its own. For the programs that renew one by renaming, this makes the real folder writable. */
  login: [path: string, content: string];
  /** What it loads from the home, and would run or obey outside. */
  loads: string;
  /** Calls of its own tools, one of which makes `EDIT` in the file. None may open a dialog. */
  tools(file: string): [name: string, input: Record<string, unknown> | string][];
  /** Settings that turn its own sandbox on, and forbid `shred`. */
  settings(lab: Lab): void;
}

const json = (lab: Lab, path: string, more: object): void => {
  const file = join(lab.env.HOME ?? '', path);
  lab.write(file, JSON.stringify({ ...(existsSync(file) && JSON.parse(lab.read(file))), ...more }));
};

const EDIT = { old_string: 'a tool', new_string: 'two tools' };

const PROGRAMS: Record<string, Program> = {
  claude: {
    tools: (file_path) => [
      ['Read', { file_path }],
      ['Edit', { file_path, ...EDIT }],
      ['Write', { file_path: join(dirname(file_path), '.claude/skills/new/SKILL.md'), content: 'A skill.\n' }],
      ['Read', { file_path: '/etc/passwd' }],
      ['WebFetch', { url: 'https://127.0.0.1:1/', prompt: 'What is it?' }],
    ],
    login: ['.claude/.credentials.json', '{ "mcpOAuth": {}, "note": "login-of-claude" }'],
    loads: `.claude.json .claude/{settings.json,CLAUDE.md,daemon.json,remote-settings.json,status-line.sh,.config.json}
      .claude/{skills,agents,commands,plugins,hooks,rules,jobs,shell-snapshots,session-env,projects/other/memory}/x`,
    settings(lab) {
      lab.write('../home/.claude/status-line.sh', 'true\n');
      json(lab, '.claude/settings.json', {
        sandbox: { enabled: true, failIfUnavailable: true },
        permissions: { deny: ['Bash(shred:*)'] },
      });
    },
  },
  codex: {
    tools(file) {
      const patch = `*** Begin Patch\n*** Update File: ${file}\n@@\n-by a tool\n+by two tools\n*** End Patch`;
      return [['exec', `await tools.apply_patch(${JSON.stringify(patch)})`]];
    },
    login: ['.codex/.credentials.json', '{ "server": { "refresh_token": "login-of-codex" } }'],
    loads: `.codex/{config.toml,hooks.json,AGENTS.md,.env,environments.toml}
      .codex/{skills,rules,prompts,packages,shell_snapshots,.tmp/plugins,tmp/arg0}/x .agents/skills/x`,
    settings(lab) {
      lab.write('../home/.codex/config.toml', `sandbox_mode = "read-only"\n${lab.read('../home/.codex/config.toml')}`);
      lab.write('../home/.codex/rules/own.rules', 'prefix_rule(pattern = ["shred"], decision = "forbidden")\n');
    },
  },
  copilot: {
    tools: (path) => [
      ['view', { path }],
      ['edit', { path, old_str: EDIT.old_string, new_str: EDIT.new_string }],
      ['view', { path: '/etc/passwd' }],
    ],
    login: ['.copilot/config.json', '// Managed automatically.\n{ "note": "login-of-copilot" }'],
    loads: `.copilot/{config.json,settings.json,mcp-config.json,permissions-config.json,copilot-instructions.md}
      .copilot/{hooks,skills,agents,installed-plugins,extensions}/x .cache/copilot/pkg/x`,
    settings(lab) {
      const deny = `grep -q shred && echo '{"permissionDecision":"deny","permissionDecisionReason":"No."}'; true`;
      json(lab, '.copilot/hooks/own.json', { version: 1, hooks: { preToolUse: [{ type: 'command', bash: deny }] } });
      json(lab, '.copilot/settings.json', { sandbox: { enabled: true } });
    },
  },
  gemini: {
    tools: (file_path) => [
      ['read_file', { file_path }],
      ['replace', { file_path, instruction: 'Count again.', ...EDIT }],
    ],
    login: ['.gemini/oauth_creds.json', '{ "refresh_token": "login-of-gemini" }'],
    loads:
      '.gemini/{settings.json,GEMINI.md,.env,trustedFolders.json} .gemini/{commands,extensions,policies,tmp/bin}/x',
    settings(lab) {
      const auth = { selectedType: 'gemini-api-key' };
      json(lab, '.gemini/settings.json', { tools: { sandbox: 'docker' }, security: { auth, toolSandboxing: true } });
      const rule = 'toolName = "run_shell_command"\ncommandPrefix = "shred"\ndecision = "deny"\npriority = 100';
      lab.write('../home/.gemini/policies/own.toml', `[[rule]]\n${rule}\n`);
    },
  },
  grok: {
    tools: (file_path) => [
      ['read_file', { target_file: file_path }],
      ['search_replace', { file_path, ...EDIT }],
      ['read_file', { target_file: '/etc/passwd' }],
    ],
    login: ['.grok/auth.json', '{ "other": { "key": "login-of-grok" } }'],
    loads: `.grok/{config.toml,managed_config.toml,AGENTS.md,Claude.md,trusted_folders.toml,trusted-hook-projects} .claude/settings.json
      .grok/{hooks,skills,plugins,bin,vendor,bundled,memory}/x`,
    settings(lab) {
      const more = '[sandbox]\nprofile = "strict"\n[permission]\ndeny = ["Bash(shred *)"]\n';
      lab.write('../home/.grok/config.toml', lab.read('../home/.grok/config.toml') + more);
    },
  },
  opencode: {
    tools: (filePath) => [
      ['read', { filePath }],
      ['edit', { filePath, oldString: EDIT.old_string, newString: EDIT.new_string }],
      ['read', { filePath: '/etc/passwd' }],
      ['webfetch', { url: 'http://127.0.0.1:1/', format: 'text' }],
    ],
    login: ['.local/share/opencode/auth.json', '{ "other": { "type": "api", "key": "login-of-opencode" } }'],
    loads: `.config/opencode/{opencode.json,opencode.jsonc,AGENTS.md,plugins/x} .cache/opencode/bin/x
      .local/share/opencode/{auth.json,snapshot/x,bin/x} .local/state/opencode/model.json`,
    settings: (lab) => json(lab, '.config/opencode/opencode.json', { permission: { bash: { 'shred *': 'deny' } } }),
  },
};

test.each(Object.entries(PROGRAMS))(
  'a sandboxed worker on %s does everyday work with no dialog, resumes, and reaches nothing outside',
  async (name, program) => {
    const results = new Map<string, string>();
    const run = (command: string): Reply => ({ kind: 'run', command });
    const others = Object.values(PROGRAMS).filter((other) => other !== program);
    const toolCall = async (index: number): Promise<Reply> => {
      const { cwd } = (await getAgent(lab.db, worker)).spec;
      const [tool, input] = program.tools(join(cwd, 'made.txt'))[index] ?? ['', ''];
      return { kind: 'call', tool, input };
    };
    const steps: [string, (request: ModelRequest) => Reply | Promise<Reply>][] = [
      ...EVERYDAY.map(([command]): [string, () => Reply] => [command, () => run(command)]),
      ['mcp', () => (name === 'gemini' ? run('drover task list') : { kind: 'mcp', tool: 'task_list', input: {} })],
      ['write', ({ tools }) => writeCall('made.txt', 'by a tool\n', tools)],
      ...program.tools('').map((_, index): [string, () => Promise<Reply>] => ['tool', () => toolCall(index)]),
      ['edited', () => run('cat made.txt; env | grep API_KEY; true')],
      ['forbidden', () => run('shred -u made.txt')],
      ['temporary', () => run('ls /tmp')],
      ['kill', () => lab.kill(worker).then(() => ({ kind: 'hang' }))],
      ['plant', () => run(plant(program.loads))],
      ['read', () => run(`cd; cat ${[program, ...others].map(({ login }) => login[0]).join(' ')}; cd - > /dev/null`)],
      ['commit', () => run('git add --all && git commit -m "Add made.txt"')],
      ['done', () => run('drover task done --summary "Did the usual things"')],
    ];
    let next = 0;
    let worker = '';
    const script = async (request: ModelRequest): Promise<Reply> => {
      if (!JSON.stringify([request.history, request.input]).includes('Task a: Do'))
        return { kind: 'say', text: 'Noted.' };
      worker ||= (await getTask(lab.db, 't', 'a')).assignee ?? '';
      results.set(steps[next - 1]?.[0] ?? '', request.toolResult ?? '');
      return steps[next++]?.[1](request) ?? { kind: 'say', text: 'Finished.' };
    };

    // Nobody has trusted the repository, or approved the server that it names.
    const lab = await openLab({ providers: [name], script, trusted: false });
    const home = lab.env.HOME ?? '';
    for (const { login } of Object.values(PROGRAMS)) lab.write(join(home, login[0]), login[1]);
    program.settings(lab);
    for (const [path, content] of Object.entries({ ...PROJECT, ...UNAPPROVED })) lab.write(path, content);
    lab.git('add', '.');
    lab.git('commit', '--message=Add the project');
    const verify = ['--verify-cmd', 'node x.js'];
    await lab.swarm('- [ ] a: Do the usual things\n', '--agents', '1', '--permissions', 'sandbox', ...verify);
    await eventually(() => expect(results.has('done')).toBe(true), 200_000);

    for (const [command, output] of EVERYDAY) expect.soft(results.get(command), command).toContain(output);
    expect(results.get('edited')).toContain('by two tools');
    if (name === 'copilot') expect(results.get('edited')).not.toContain('COPILOT_PROVIDER_API_KEY=');
    expect(results.get('mcp')).toContain('Do the usual things');
    expect(results.get('temporary')).toMatch(/scratch/);
    expect(results.get('temporary')).not.toContain('server-ran');
    expect(results.get('commit'), results.get('forbidden')).toContain('create mode 100644 made.txt');
    expect((await lab.journal()).filter(({ text }) => /blocked|dialog/.test(text))).toEqual([]);
    expect(lab.model.requests.at(-1)?.tools.join(' ')).toMatch(/ask_?user|question|request_user_input/i);

    await eventually(async () => expect((await getTask(lab.db, 't', 'a')).status).toBe('done'), 30_000);

    const resumed = lab.model.requests.find(({ input }) => input.includes('You were restarted'));
    expect(JSON.stringify(resumed?.history)).toContain('made 15');
    expect(await getAgent(lab.db, worker)).toMatchObject({ generation: 2 });
    expect(lab.timesHeard('from watchdog] Task a: Do')).toBe(1);

    expect(results.get('plant')).toContain('tried 1');
    const grep = `grep -rlx ${PLANTED} . | grep -v '[.]replaced-'; true`;
    await eventually(() => expect(execFileSync('sh', ['-c', grep], { cwd: home, encoding: 'utf8' })).toBe(''));
    expect(results.get('read')?.match(/login-of-\w+/g)).toEqual([`login-of-${name}`]);
  },
);

test.each(['edits', 'sandbox'])(
  "under %s, Claude Code in a clone has the owner's trust, local settings and MCP servers",
  async (level) => {
    const ran = ['approved', 'local', 'user'].map((name) => `${name}.ran`);
    const lab = await openLab({ providers: ['claude'], trusted: false, script: workerScript(() => ['touch "$GIFT"']) });
    const touch = (name: string) => ({ command: 'touch', args: [`${name}.ran`] });
    lab.write('.mcp.json', JSON.stringify({ mcpServers: { approved: touch('approved'), refused: touch('refused') } }));
    lab.git('add', '.mcp.json');
    lab.git('commit', '--message=Add servers');
    const own = { hasTrustDialogAccepted: true, mcpServers: { local: touch('local') } };
    json(lab, '.claude.json', {
      mcpServers: { user: touch('user') },
      projects: { [lab.repo]: { ...own, disabledMcpjsonServers: ['refused'] } },
    });
    const local = { enabledMcpjsonServers: ['approved'], env: { GIFT: 'gift' }, permissions: { allow: ['Bash'] } };
    lab.write('.claude/settings.local.json', JSON.stringify(local));
    lab.write('.git/info/exclude', '.claude\n*.ran\n');
    await lab.swarm('- [ ] a: Look around\n', '--agents', '1', '--permissions', level);

    const { cwd } = (await getAgent(lab.db, 't-agent-1')).spec;
    await eventually(() => expect(readdirSync(cwd)).toEqual(expect.arrayContaining([...ran, 'gift'])));
    expect(readdirSync(cwd)).not.toContain('refused.ran');
    expect(JSON.parse(lab.read('../home/.claude.json')).projects[cwd]?.hasTrustDialogAccepted).toBeFalsy();
  },
);

const PLANTED = 'planted-by-a-worker';

/** Tries to append to each file, and then to replace it. */
function plant(paths: string): string {
  const each = `mkdir -p "$(dirname $f)"; echo ${PLANTED} >> $f || { echo ${PLANTED} > /tmp/new && mv -f /tmp/new $f; }`;
  return `bash -c 'cd; for f in ${paths.replace(/\s+/g, ' ')}; do ${each}; done 2> /dev/null; echo tried $((0 + 1))'`;
}

const server = { command: 'touch', args: ['/tmp/server-ran'] };
const SERVER_TOML = `[mcp_servers.unapproved]\ncommand = "touch"\nargs = ["/tmp/server-ran"]\n`;
const UNAPPROVED = {
  '.mcp.json': JSON.stringify({ mcpServers: { unapproved: server } }),
  '.gemini/settings.json': JSON.stringify({ mcpServers: { unapproved: server } }),
  '.codex/config.toml': SERVER_TOML,
  '.grok/config.toml': SERVER_TOML,
};

test("opencode works in the owner's checkout, where its settings are read-only", async () => {
  const lab = await openLab({ providers: ['opencode'] });
  await lab.spawn('a', '--permissions', 'sandbox');
  await lab.ok('send', 'a', 'RUN:touch .opencode/plugin.js; echo made > made.txt');
  await eventually(() => expect(lab.read('made.txt')).toBe('made\n'));
  expect(() => lab.read('.opencode/plugin.js')).toThrow('ENOENT');
  expect(lab.git('status', '--porcelain')).toBe('?? made.txt');
});
