import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { watchdogLogPath } from '../../system/daemon.ts';
import { DroverError } from '../../system/errors.ts';
import { type Home, homeDir } from '../../system/home.ts';
import { shimPath } from '../../system/shim.ts';
import { environmentLines, execStart, literal, unitFile } from './systemd.ts';

/** The watchdog as one system's service manager takes it. */
export interface Service {
  manager: 'systemd' | 'launchd';
  name: string;
  path: string;
  content: string;
  /** Commands that start it now and at each boot or login, once the file is written. */
  enable: string[][];
  /** Commands that stop it, before the file is removed or replaced. */
  disable: string[][];
  /** Where `disable` returns before the service has gone: a command that succeeds until it has. */
  loaded?: string[];
}

/** Where drover finds its files, tmux and certificates. Other variables may hold secrets, and stay out of a service's file. */
const PATHS = [
  'DROVER_HOME',
  'DROVER_CONFIG',
  'DROVER_TMUX_SOCKET',
  'TMUX_TMPDIR',
  'XDG_CONFIG_HOME',
  'XDG_STATE_HOME',
  'NODE_EXTRA_CA_CERTS',
];

/** What a service needs of the installer's environment, since it gets none by itself. */
export function serviceEnvironment(env: NodeJS.ProcessEnv, more: readonly string[] = []): Record<string, string> {
  const set = [...PATHS, 'DROVER_HOST', 'PATH', 'LANG', 'TZ', ...more].flatMap((name) => {
    const value = env[name];
    return value ? [[name, PATHS.includes(name) ? resolve(value) : value]] : [];
  });
  return Object.fromEntries(set);
}

export function defineService(home: Home, env = process.env, platform: string = process.platform): Service {
  // Each home has a watchdog of its own.
  const suffix = homeDir(env) === homeDir({ XDG_STATE_HOME: env.XDG_STATE_HOME }) ? '' : `-${home.id}`;
  const argv = [shimPath(home), 'watchdog', 'run', '--service'];
  const variables = { ...serviceEnvironment(env), DROVER_HOME: home.dir };
  const user = env.HOME || homedir();
  if (platform === 'linux') {
    const name = `drover-watchdog${suffix}.service`;
    return {
      manager: 'systemd',
      name,
      path: join(env.XDG_CONFIG_HOME || join(user, '.config'), 'systemd/user', name),
      content: userUnit(home, argv, variables),
      enable: [['daemon-reload'], ['enable', name], ['restart', name]].map((args) => ['systemctl', '--user', ...args]),
      disable: [['systemctl', '--user', 'disable', '--now', name]],
    };
  }
  if (platform !== 'darwin') throw new DroverError('failed', `drover has no service for ${platform}.`);
  const name = `drover.watchdog${suffix}`;
  const path = join(user, 'Library/LaunchAgents', `${name}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  return {
    manager: 'launchd',
    name,
    path,
    content: launchAgent(home, name, argv, variables),
    enable: [['launchctl', 'bootstrap', domain, path]],
    disable: [['launchctl', 'bootout', `${domain}/${name}`]],
    loaded: ['launchctl', 'print', `${domain}/${name}`],
  };
}

function userUnit(home: Home, argv: string[], variables: Record<string, string>): string {
  return unitFile({
    Unit: ['Description=drover watchdog', 'StartLimitIntervalSec=60', 'StartLimitBurst=20'],
    Service: [
      execStart(argv),
      ...environmentLines(variables),
      'Restart=on-failure',
      'RestartSec=1',
      '# A tmux server that the watchdog starts is in this unit, and must outlive the watchdog.',
      'KillMode=process',
      'OOMPolicy=continue',
      `StandardOutput=append:${literal(watchdogLogPath(home))}`,
    ],
    Install: ['WantedBy=default.target'],
  });
}

function launchAgent(home: Home, label: string, argv: string[], variables: Record<string, string>): string {
  const text = (value: string): string => `<string>${value.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`)}</string>`;
  const pairs = Object.entries(variables).map(([name, value]) => `    <key>${name}</key>${text(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by drover. -->
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${text(label)}
  <key>ProgramArguments</key><array>${argv.map(text).join('')}</array>
  <key>EnvironmentVariables</key>
  <dict>
${pairs.join('\n')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>1</integer>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardOutPath</key>${text(watchdogLogPath(home))}
  <key>StandardErrorPath</key>${text(watchdogLogPath(home))}
</dict>
</plist>
`;
}
