import type { Tmux } from './server.ts';
import { NoServerError } from './transport.ts';
import { ENDS_UNATTACHED_FORMAT, parseOption, type UnattachedOption } from './unattached.ts';

/** The pane option that marks a pane as drover's. Ids alone will not do: they start again with a new server. */
export const TAG_OPTION = '@drover';
/** The session option that marks a session as made by drover. */
export const OWNER_OPTION = '@drover-owner';
/** The pane option that corrects tmux's time of a death, in epoch seconds. */
export const DIED_OPTION = '@drover-died';
/** The pane option that keeps the pid of a tagged pane's process. After 3.7, tmux gives none for a dead pane. */
export const PID_OPTION = '@drover-pid';

/** The window option that holds when a control-mode client last typed there, in epoch seconds. */
export const KEY_OPTION = '@drover-key';
/** The hook that sets it. Its index is far from those of the user's own hooks, which run as before. */
export const KEY_HOOK = 'after-send-keys[7000]';

const TERMINAL_KEY = '#{?#{&&:#{window_active},#{||:#{pane_active},#{pane_synchronized}}},#{session_activity},0}';
const CONTROL_KEY = `#{?${KEY_OPTION},#{${KEY_OPTION}},0}`;
/** When a person whose keys reach this pane last pressed one or attached, in epoch seconds; else 0. */
export const TOUCHED_FORMAT = `?session_attached,#{?#{e|>:${CONTROL_KEY},${TERMINAL_KEY}},${CONTROL_KEY},${TERMINAL_KEY}},0`;
const IN_VIEW = '#{?#{&&:#{window_zoomed_flag},#{!=:#{pane_active},1}},0,#{window_active}}';
const COUNTS_FORMAT = `?${KEY_OPTION},#{?${KEY_HOOK},1,0},0`;

export interface Pane {
  id: string;
  tag: string;
  pid: number;
  serverPid: number;
  /** Null while it runs. tmux can notice the closed terminal a moment before it has the status. */
  death: { status: number | null; signal: string | null } | null;
  /** When it died, in epoch milliseconds rounded down to the second; 0 if it has not, and in tmux 3.2. */
  diedAt: number;
  /** It is in copy mode or the like, which swallows keys. */
  inMode: boolean;
  /** Its input is switched off, so keys reach no program. */
  inputOff: boolean;
  /** A person has its session open. */
  attached: boolean;
  /** That person has this pane on their screen, and not another window. */
  inView: boolean;
  /** When a person last opened its session, in epoch seconds; else 0. It shows a visit between two looks. */
  visit: number;
  /** When a person who is at it last pressed a key, in epoch milliseconds rounded down to the second; else 0. */
  touchedAt: number;
  /** `touchedAt` takes in the keys of control-mode clients too. */
  countsControlKeys: boolean;
  /** When its window last printed, in epoch milliseconds rounded down to the second. */
  activityAt: number;
  /** The user's option that would end it as soon as nobody is attached. */
  endsUnattached: UnattachedOption | null;
  sessionId: string;
  sessionOwner: string;
  session: string;
}

const FIELDS = [
  'pane_id',
  TAG_OPTION,
  `?pane_pid,#{pane_pid},#{${PID_OPTION}}`,
  'pid',
  'pane_dead',
  'pane_dead_status',
  'pane_dead_signal',
  'pane_in_mode',
  'pane_input_off',
  `?session_attached,#{?${IN_VIEW},2,1},0`,
  TOUCHED_FORMAT,
  'session_last_attached',
  'window_activity',
  `?${DIED_OPTION},#{${DIED_OPTION}},#{pane_dead_time}`,
  ENDS_UNATTACHED_FORMAT,
  COUNTS_FORMAT,
  'session_id',
  OWNER_OPTION,
  'session_name',
];
/** What `parsePanes` reads. */
export const PANE_FORMAT = FIELDS.map((field) => `#{${field}}`).join('|');

/** Every pane on the server, or in one session; null when no server runs. Any other failure throws. */
export async function listPanes(tmux: Tmux, sessionId?: string): Promise<Pane[] | null> {
  const scope = sessionId === undefined ? ['-a'] : ['-s', '-t', sessionId];
  try {
    const panes = parsePanes(await tmux.read(['list-panes', ...scope, '-F', PANE_FORMAT]));
    for (const { id, death } of panes) if (death?.status === null) death.signal ??= await signalOnScreen(tmux, id);
    return panes;
  } catch (error) {
    if (error instanceof NoServerError) return null;
    // A server that is kept alive with no session has no target to start from.
    if (error instanceof Error && error.message.includes('no current target')) return [];
    throw error;
  }
}

/** tmux 3.2 has no format for the signal that ended a pane, and gives it only in its notice on the last row. */
async function signalOnScreen(tmux: Tmux, id: string): Promise<string | null> {
  const screen = await paneText(tmux, id).catch(() => '');
  // The row above it counts as wrapped, so the notice may not start its line.
  return /Pane is dead \(signal (\w+),/.exec(screen.slice(screen.lastIndexOf('\n') + 1))?.[1] ?? null;
}

/** Prints the target pane in the form that `parsePanes` reads. */
export function describePane(target: string): string[] {
  return ['display-message', '-p', '-t', target, PANE_FORMAT];
}

export function parsePanes(output: string): Pane[] {
  const panes = new Map<string, Pane>();
  for (const line of output.split('\n').filter((each) => each.startsWith('%'))) {
    const [id = '', tag = '', pid, serverPid, dead, status, signal, inMode, inputOff, attached, touched, ...rest] =
      line.split('|');
    const [visit, activity, died, ends = '', counts, sessionId = '', sessionOwner = '', ...session] = rest;
    // A window that is linked into several sessions is listed once for each.
    const twin = panes.get(id);
    if (twin) {
      twin.attached ||= attached !== '0';
      twin.inView ||= attached === '2';
      twin.countsControlKeys ||= counts === '1';
      twin.visit = Math.max(twin.visit, Number(visit));
      twin.touchedAt = Math.max(twin.touchedAt, Number(touched) * 1000);
      continue;
    }
    panes.set(id, {
      id,
      tag,
      pid: Number(pid),
      serverPid: Number(serverPid),
      death: dead === '1' ? { status: status ? Number(status) : null, signal: signal || null } : null,
      diedAt: Number(died) * 1000,
      inMode: inMode !== '0',
      inputOff: inputOff === '1',
      attached: attached !== '0',
      inView: attached === '2',
      visit: Number(visit),
      touchedAt: Number(touched) * 1000,
      countsControlKeys: counts === '1',
      activityAt: Number(activity) * 1000,
      endsUnattached: parseOption(ends),
      sessionId,
      sessionOwner,
      session: session.join('|'),
    });
  }
  return [...panes.values()];
}

export interface Frame {
  ansi: string;
  title: string;
  cursor: { x: number; y: number; visible: boolean };
  width: number;
}

/** The visible screen with its styles, and the cursor and title of the same instant. */
export async function capturePane(tmux: Tmux, id: string): Promise<Frame> {
  const output = await tmux.read(
    ['display-message', '-p', '-t', id, '#{cursor_x}|#{cursor_y}|#{cursor_flag}|#{pane_width}|#{pane_title}'],
    ['capture-pane', '-p', '-e', '-t', id],
  );
  const end = output.indexOf('\n');
  const [x, y, visible, width, ...title] = output.slice(0, end).split('|');
  return {
    ansi: output.slice(end + 1),
    title: title.join('|'),
    cursor: { x: Number(x), y: Number(y), visible: visible === '1' },
    width: Number(width),
  };
}

/** The screen as plain text with wrapped lines joined, after `history` lines of scrollback. */
export async function paneText(tmux: Tmux, id: string, history = 0): Promise<string> {
  return (await tmux.read(['capture-pane', '-p', '-J', '-S', String(-history), '-t', id]))
    .replace(/ +$/gm, '')
    .trimEnd();
}
