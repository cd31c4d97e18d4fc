import { describeSpending, describeSpendingFully } from '../agents/usage/shown.ts';
import { countStates, doing, openSubagents, span, toneOf } from '../reports/activity.ts';
import type { Herd } from '../reports/herd.ts';
import { describedChoices } from '../reports/live.ts';
import { describeQuotas } from '../reports/quota-words.ts';
import type { AgentStatus } from '../reports/status.ts';
import { progressLine, spendingColumns } from '../reports/tables.ts';
import { clip, clipName, fold, padTo, type Terminal, widthOf, wrap } from '../reports/terminal.ts';
import { oneLine, plainText } from '../system/text.ts';
import type { Answering, Session } from './session.ts';

const HELP = [
  ['↑ ↓  j k', 'Select an agent. Page Up, Page Down, g and G go further.'],
  ['n', 'Select the next agent that needs you.'],
  ['Enter', 'Attach to it. Your tmux prefix and then d brings you back;'],
  ['', 'if top itself runs in tmux, the prefix and then L.'],
  ['s', 'Send it a message, which is typed when it is idle.'],
  ['a', 'Answer its dialog.'],
  ['r', 'Restart it, in the same conversation.'],
  ['x', 'Stop it.'],
  ['/', 'Filter by name, state, program, team or task. Esc clears.'],
  ['q', 'Quit. The agents go on.'],
] as const;

const AGENT_KEYS = ['Enter attach', 's send', 'a answer', 'r restart', 'x stop'];

/** An agent, the heading of a team, or what that team has spent. */
type Row = AgentStatus | string | { spent: string };

/** The counts, then up to `most` each of the subscriptions' windows and of the things that need a person. */
export function headerLines(herd: Herd, { paint, width }: Terminal, most: number, now: number): string[] {
  const { agents, needs, watchdog, quotas } = herd;
  const counts = countStates(agents).map(([state, count]) => paint(toneOf(state), `${count} ${state}`));
  const observing =
    watchdog.running && watchdog.mode === 'observe-only' ? paint('blocked', 'watchdog only observes') : [];
  const shown = needs.slice(0, most).map(({ kind, title, since, agents, command }, index) => {
    const more = index === most - 1 && needs.length > most ? `  +${needs.length - most} more` : '';
    // What is about an agent is dealt with by keys.
    const after = agents.length > 0 && since !== null ? ` (${span(now - Date.parse(since))})` : `: ${oneLine(command)}`;
    const mark = kind === 'finished' ? paint('done', '✓') : paint('blocked', '!');
    return `${mark} ${clip(title + after, width - 2 - more.length)}${paint('dim', more)}`;
  });
  const windows = describeQuotas(quotas, now)
    .slice(0, most)
    .map((line) => paint('dim', clip(oneLine(line), width)));
  return [
    [paint('bold', 'drover'), ...counts].concat(observing).join('  '),
    ...windows,
    ...shown,
    ...(most > 0 ? [''] : []),
  ];
}

/** The end of the selected agent's screen. */
export function previewLines(session: Session, { paint, width, colored }: Terminal, height: number): string[] {
  const { selected, screen } = session;
  if (!selected || height < 2) return [];
  const own = screen?.agent === selected.name ? screen : null;
  const note = own && !own.live ? ' · its last screen' : '';
  const spent = describeSpending(selected);
  const title = clip(` ${selected.name} · ${selected.provider}${note}${spent ? ` · ${spent}` : ''} `, width - 4);
  const lines = own?.lines ?? (screen === null ? [paint('dim', 'It has no screen to show here.')] : []);
  const rule =
    paint('dim', '──') + paint('bold', title) + paint('dim', '─'.repeat(Math.max(0, width - 2 - widthOf(title))));
  return [rule, ...lines.slice(1 - height).map((line) => (colored ? line : plainText(line)))];
}

export function helpLines({ paint }: Terminal): string[] {
  return [paint('bold', 'Keys'), ...HELP.map(([keys, meaning]) => `  ${paint('command', padTo(keys, 10))}${meaning}`)];
}

export function dialogLines(mode: Answering, { paint, width }: Terminal, height: number): string[] {
  const { dialog, at } = mode;
  const choices = describedChoices(dialog).flatMap((label, index) =>
    wrap(oneLine(label), width - 6).map((line, row) => {
      const text = `${row === 0 ? `${index === at ? '›' : ' '} ${index + 1}.` : '    '} ${line}`;
      return index === at ? paint('inverse', padTo(text, width)) : text;
    }),
  );
  const text = dialog.text.split('\n').flatMap((line) => {
    const rows = fold(line.replaceAll('\t', '⇥   '), width - 2, 'anywhere');
    return Array.from(rows, (row, index) => `${index === 0 ? ' ' : '↪'} ${row}`);
  });
  if (dialog.partial) text.push(paint('blocked', '  That is only a part of what it asks, so it can only be refused.'));
  const room = Math.max(2, height - choices.length - 2);
  const each = text.length > room ? room - 1 : room;
  mode.pages = Math.ceil(text.length / each);
  mode.page = Math.min(mode.page, mode.pages - 1);
  const left = Math.max(0, text.length - (mode.page + 1) * each);
  mode.read ||= left === 0;
  const more = left > 0 ? [paint('blocked', `  … ${left} more lines. Space shows them, and b goes back.`)] : [];
  const shown = text.slice(mode.page * each, (mode.page + 1) * each);
  return [paint('bold', `${dialog.agent} asks`), ...shown, ...more, '', ...choices];
}

export function footerLine({ mode, notice, filter, selected }: Session, { paint, width }: Terminal): string {
  const keys = (...pairs: string[]): string =>
    pairs
      .map((pair) => pair.replace(/^(\S+)(.*)/, (_, key, what) => paint('command', key) + paint('dim', what)))
      .join('  ');
  const prompt = (label: string, text: string): string => {
    const characters = [...text.replace(/\s/g, ' ')].slice(-width);
    while (characters.length > 0 && widthOf(label + characters.join('')) >= width - 1) characters.shift();
    return `${paint('bold', label)}${characters.join('')}▏`;
  };
  switch (mode.kind) {
    case 'send':
      return prompt(`To ${mode.agent}: `, mode.text);
    case 'reply':
      return prompt(`Answer ${mode.dialog.agent}: `, mode.text);
    case 'filter':
      return prompt('Filter: ', filter);
    case 'confirm':
      return `${paint('blocked', `${mode.verb === 'stop' ? 'Stop' : 'Restart'} ${mode.agent}? A turn in progress is cut short.`)}  ${keys('y yes', 'n no')}`;
    case 'answer':
      return keys('↑↓ select', 'Enter answer', 'Esc leave it');
    case 'help':
      return paint('dim', 'Press any key.');
    case 'list':
      if (notice) return paint(notice.failed ? 'trouble' : 'done', clip(notice.text, width));
      if (!selected) return keys(...(filter ? ['Esc clear the filter'] : []), '? help', 'q quit');
      return keys(...AGENT_KEYS, filter ? 'Esc unfilter' : '/ filter', '? help', 'q quit');
  }
}

/** How many lines the whole list takes. */
export function rosterSize(session: Session): number {
  return rowsOf(session).length + 1;
}

/** The part of the list around the selection. Only those rows are laid out, however many agents there are. */
export function rosterLines(session: Session, terminal: Terminal, height: number, now: number): string[] {
  const { paint, width } = terminal;
  const { herd, selected, filter } = session;
  if (!selected)
    return [
      '',
      herd.agents.length > 0
        ? `  No agent matches "${oneLine(filter)}".`
        : `  No agents yet. Start one: ${paint('command', 'drover spawn NAME')}`,
    ];

  const rows = rowsOf(session);
  const room = Math.max(1, height - 1);
  const first = Math.max(0, Math.min(rows.length - room, rows.indexOf(selected) - Math.floor(room / 2)));
  const needy = new Set(herd.needs.flatMap(({ agents }) => agents));
  const nameWidth = Math.min(Math.floor(width / 3), Math.max(5, ...herd.agents.map(({ name }) => name.length)));
  const counts = (time: string, mail: string, subagents: string): string =>
    ` ${padTo(time, 7, 'right')} ${padTo(mail, 4, 'right')} ${padTo(subagents, 3, 'right')}  `;
  const columns = spendingColumns(herd.agents, width - nameWidth - 32);
  // `place` 0 is the heading.
  const spending = (place: number): string => columns.map((column) => `${column[place]}  `).join('');
  const rest = Math.max(0, width - nameWidth - 32 - spending(0).length);

  const lines = rows.slice(first, first + room).map((row) => {
    if (typeof row === 'string') {
      const tasks = herd.teams.find(({ team }) => team === row)?.tasks;
      return tasks ? progressLine(row, tasks, terminal) : `${paint('bold', row)} ${paint('dim', 'shut down')}`;
    }
    if ('spent' in row) return paint('dim', clip(row.spent, width));
    const { name, state, since, queued } = row;
    const [who, what] = [` ${padTo(clipName(name, nameWidth), nameWidth)}  `, padTo(state, 8)];
    const more =
      counts(span(now - Date.parse(since)), String(queued || ''), String(openSubagents(row) || '')) +
      spending(herd.agents.indexOf(row) + 1) +
      padTo(oneLine(doing(row, now)), rest);
    const mark = needy.has(name) ? '!' : ' ';
    return row === selected
      ? paint('inverse', `›${mark}${who}${what}${more}`)
      : ` ${paint('blocked', mark)}${who}${paint(toneOf(state), what)}${more}`;
  });
  const place = rows.length > room ? `${session.agents.indexOf(selected) + 1} of ${session.agents.length}` : '';
  const head = `   ${padTo('AGENT', nameWidth)}  STATE   ${counts('FOR', 'MAIL', 'SUB')}${spending(0)}${padTo('DOING', Math.max(0, rest - place.length))}${place}`;
  return height > 1 ? [paint('dim', head), ...lines] : lines;
}

function rowsOf({ agents, herd }: Session): Row[] {
  return agents.flatMap((agent, index): Row[] => {
    if (agent.team === null || agent.team === agents[index - 1]?.team) return [agent];
    const team = herd.teams.find(({ team }) => team === agent.team);
    const [spent] = team ? describeSpendingFully(team) : [];
    return spent ? [agent.team, { spent }, agent] : [agent.team, agent];
  });
}
