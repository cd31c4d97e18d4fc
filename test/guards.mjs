// The guards that scripts/guards.mjs removes, by the number of their safety rule, each with the test that notices.

const NIGHTS = ['test/watchdog/nights.test.ts'];
const RIGHTS = ['test/cli/rights.test.ts'];
const guard = (name, file, text, without, test) => ({ name, file: `src/${file}.ts`, text, without, test });

const confine = (title) => ['test/sandbox/confine.test.ts', title];
const [WRITE, READ, REACH] = ['and nowhere else', 'cannot read credentials', 'cannot reach tmux'].map(confine);
const SOCKET = confine('its socket says who it is');
const PROGRAM = confine('a program shares its login');
const FOLDER = 'providers/shared/program-folder';
const CHECKOUT = ['test/sandbox/checkout.test.ts', 'it cannot change the owner'];
const PUSH = ['test/sandbox/push.test.ts', 'no member can push'];
const PLANTED = ['test/sandbox/workspace.test.ts', 'nothing that a worker plants'];
const [POLICY, BWRAP] = ['agents/sandbox/policy', 'system/sandbox/bubblewrap'];

/** One for each thing that a sandbox cannot do. */
const SANDBOX = [
  [
    "a program's files are protected",
    FOLDER,
    "({ name }): Rule => ({ access: 'protect'",
    "({ name }): Rule => ({ access: 'read'",
    PROGRAM,
  ],
  ["a program's missing settings are protected", FOLDER, '...folder.loaded.map(', '...[].map(', PROGRAM],
  [
    "a program's project settings are protected",
    'agents/sandbox/plan',
    "({ access: 'protect', path:",
    "({ access: 'read', path:",
    PROGRAM,
  ],
  ["another program's login is hidden", POLICY, 'sandbox?.loginFiles(env) ?? []', '[]', PROGRAM],
  ['all else is read-only', BWRAP, "['--ro-bind', '/', '/',", "['--bind', '/', '/',", WRITE],
  ['root has no privileges', BWRAP, "'--cap-drop', 'ALL'", "'--cap-add', 'ALL'", WRITE],
  ["caches are drover's", POLICY, '      ...moved,\n', '', WRITE],
  ['credentials are hidden', POLICY, '...secretPaths(env), ', '', READ],
  ['later credentials are hidden', POLICY, "...all('list', [inHome(env), configHome(env)]),", '', READ],
  ["drover's home is hidden", POLICY, 'ctx.home.dir, ', '', READ],
  ['secret variables are withheld', POLICY, '!withheld.includes(name) && ', '', READ],
  ['sockets are covered', 'system/sandbox/enclose', 'HAS_MOUNTS ? listSockets() : []', '[]', REACH],
  ['/tmp is private', POLICY, 'HAS_MOUNTS ? SHARED_FOLDERS : []),\n    ...(HAS_MOUNTS', '[]),\n    ...(false', REACH],
  ['other processes are out of reach', BWRAP, "'--unshare-pid', ", '', REACH],
  ['only some commands run', 'agents/sandbox/socket', '!isAllowed(words)', 'false', SOCKET],
  ['other agents are out of reach', 'agents/permit', 'unconfined: !caller.confined', 'unconfined: true', SOCKET],
  ['no command writes outside for it', 'agents/permit', 'if (outside)', 'if (false)', SOCKET],
  [
    'a planted link is not followed',
    'system/sandbox/rules',
    'writable.some(planted)',
    'false',
    confine('a link that it plants'),
  ],
  [
    'a replaced file is covered again',
    'agents/sandbox/parent',
    'renewing ? undefined : outdated()',
    'undefined',
    confine('when the owner replaces it'),
  ],
  [
    'the git folder is private',
    'agents/sandbox/checkout',
    "path: gitDir, from: join(dir, 'git') }",
    'path: gitDir }',
    CHECKOUT,
  ],
  ['hooks in the checkout are protected', 'agents/sandbox/checkout', 'isInside(root, hooks) &&', 'false &&', CHECKOUT],
  [
    'git is confined in a clone',
    'swarm/workspace/place',
    'await encloseWorkspace(ctx, team, root, user)',
    'null',
    PLANTED,
  ],
  ['the merge runs no hook', 'swarm/finish/advance/advance', '? NO_HOOKS :', '? [] :', PLANTED],
  ["drover's own refs run no hook", 'system/git', '? NO_HOOKS :', '? [] :', PLANTED],
  ['no credential helper runs', 'agents/sandbox/git-config', "  'credential.helper': '',\n", '', PUSH],
  [
    "logins are taken out of git's config",
    POLICY,
    '...(await gitSecretRules(ctx.home, workplace.repo, env)),',
    '',
    PUSH,
  ],
  [
    'no key is pushed into a terminal',
    'agents/sandbox/parent',
    ", '--seccomp', '3'",
    '',
    ['test/sandbox/terminal.test.ts', 'cannot type at their shell'],
  ],
];

const swarm = (file, title) => [`test/swarm/${file}.test.ts`, title];

/** What keeps work from being lost or wrongly merged, and secrets from being passed on. */
const HARM = [
  [
    'a line is accepted only as it was tested',
    'swarm/gates/conclude',
    'if (!(await isCurrent(tx, line))) return false;',
    '',
    swarm('queue', 'no hand-in is accepted on a run'),
  ],
  [
    'a reviewer passes only what it was given',
    'swarm/team/review/verdict',
    'if (by && !(awaited',
    'if (false && !(awaited',
    swarm('review', 'counts only for the hand-in'),
  ],
  [
    'failed work is not merged',
    'swarm/finish/merge-gate',
    "if (verify === 'fail') throw",
    'if (false) throw',
    swarm('merge-worktrees', 'fails verify'),
  ],
  [
    'unapproved work is not merged',
    'swarm/finish/merge-gate',
    'refuseIfUnapproved(now);',
    '',
    swarm('approval', 'is found by a merge'),
  ],
  [
    'a removed commit does not return',
    'swarm/finish/merge-gate',
    'await refuseIfRemoved(team, combination);',
    '',
    swarm('rewritten', 'a key that'),
  ],
  [
    "an undo spares the owner's edit",
    'swarm/finish/advance/swap',
    '(await digestOf(checkout, path)) === swap.digest',
    'true',
    swarm('advance', 'undoing spares'),
  ],
  [
    "workers' ignored files are kept",
    'swarm/workspace/isolated/removal',
    'ignored.length > 0',
    'false',
    swarm('merge-worktrees', 'ignored files'),
  ],
  [
    'prune keeps the refs of unmerged work',
    'swarm/finish/prune/merged',
    'found.every(Boolean)',
    'true',
    swarm('prune', 'only refs hold'),
  ],
  [
    'a full disk spends no restart',
    'watchdog/agent/rules/ended',
    'if (fullFolder) {',
    'if (false) {',
    ['test/watchdog/full-disk.test.ts'],
  ],
  [
    'a lost store is not made anew',
    'store/open-sqlite',
    'await refuseIfLost(home, () => describeLoss(path));',
    '',
    ['test/store/lost.test.ts'],
  ],
  [
    'the journal is redacted',
    'store/journal',
    'isBare ? said :',
    'true ? said :',
    swarm('secrets', 'a dialog is shown whole'),
  ],
];

export const GUARDS = [
  guard(
    '1: a server that cannot be reached is doubt',
    'agents/observe/observer',
    "if (alive) return { kind: 'doubt'",
    "if (false) return { kind: 'doubt'",
    ['test/watchdog/endings.test.ts', 'does not answer'],
  ),
  guard("2: a person's text is not sent", 'watchdog/agent/rules/draft', 'history.watched || ', '', NIGHTS),
  guard("2: nothing is typed on the heels of a person's key", 'system/tmux/keys', 'if (unlessInUse)', 'if (false)', [
    'test/lifecycle/delivery.test.ts',
    'no look has seen',
  ]),
  guard('2: trust is given only under --trust', 'watchdog/agent/rules/dialog', 'plan.agent.spec.trust && ', '', NIGHTS),
  guard('2: a dialog is left to whoever is attached', 'watchdog/agent/rules/dialog', 'if (pane.attached || ', 'if (', [
    'test/watchdog/unattended.test.ts',
  ]),
  guard('2: no key reaches a shell', 'agents/observe/observer', "return 'shell';", 'return null;', [
    'test/lifecycle/delivery.test.ts',
    'a shell that has its terminal',
  ]),
  guard(
    '3: a stalled agent is ended only when asked',
    'watchdog/agent/rules/stall',
    "agent.spec.onStall === 'recover'",
    'true',
    NIGHTS,
  ),
  guard('3: an agent is not a person', 'agents/permit', '!rolesOf(', 'false && !rolesOf(', RIGHTS),
  guard('3: an agent cannot pose as one', 'agents/caller', 'if (own?.placement)', 'if (false)', RIGHTS),
  guard(
    "4: an old generation's writes are refused",
    'agents/caller',
    '(caller.generation ?? agent.generation)',
    'agent.generation',
    ['test/watchdog/endings.test.ts', 'a crash mid-turn'],
  ),
  guard(
    '4: leftovers are ended before a relaunch',
    'agents/launch/launch',
    'await endAgentProcesses(ctx, agent, tag)',
    '{ survivors: [], spared: [] }',
    ['test/watchdog/endings.test.ts', 'a crash mid-turn'],
  ),
  guard(
    '4: work on a lost task does not settle the next',
    'swarm/tasks/release',
    '!(await isUntold(ctx.db, attempt))',
    'attempt',
    ['test/swarm/attempts.test.ts', 'work on a lost task'],
  ),
  guard(
    '5: a stop is stored before it is made',
    'agents/state',
    "{ wanted: 'stopped', pending: 'stop' }",
    "{ pending: 'stop' }",
    ['test/lifecycle/spawn.test.ts', 'stays stopped'],
  ),
  guard('6: restarts have a budget', 'watchdog/agent/rules/ended', 'restarts: [...restarts, now]', 'restarts', NIGHTS),
  guard(
    '7: a nudge says that it is no approval',
    'watchdog/agent/nudges',
    ', and is no answer or approval',
    '',
    NIGHTS,
  ),
  guard(
    "8: a stranger's session is not used",
    'agents/launch/marks',
    'pane.tag.startsWith(agentMark(home, name))',
    'pane.session === name',
    ['test/lifecycle/spawn.test.ts', 'restored under the same name'],
  ),
  guard('9: a message cannot pose as another', 'mail/wording', "'[quoted: '", "'['", ['test/mail/wording.test.ts']),
  guard(
    'chaos: a message that has arrived is not typed again',
    'mail/confirm',
    "if (recorded) return 'delivered';",
    "if (recorded) return message.pastes < 2 ? 'queued' : 'delivered';",
    ['chaos', '--agents', '3', '--faults', '26'],
  ),
  ...HARM.map(([name, ...rest]) => guard(`harm: ${name}`, ...rest)),
  ...SANDBOX.map(([name, ...rest]) => guard(`sandbox: ${name}`, ...rest)),
];
