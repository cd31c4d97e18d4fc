import { doing, openSubagents, span, toneOf } from '../reports/activity.ts';
import type { AgentStatus } from '../reports/status.ts';
import { progressLine } from '../reports/tables.ts';
import { clipName, padTo, type Terminal } from '../reports/terminal.ts';
import { oneLine } from '../system/text.ts';
import type { Session } from './session.ts';

/** An agent, or the heading of a team. */
type Row = AgentStatus | string;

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
  const rest = Math.max(0, width - nameWidth - 32);

  const lines = rows.slice(first, first + room).map((row) => {
    if (typeof row === 'string') {
      const tasks = herd.teams.find(({ team }) => team === row)?.tasks;
      return tasks ? progressLine(row, tasks, terminal) : `${paint('bold', row)} ${paint('dim', 'shut down')}`;
    }
    const { name, state, since, queued } = row;
    const [who, what] = [` ${padTo(clipName(name, nameWidth), nameWidth)}  `, padTo(state, 8)];
    const more =
      counts(span(now - Date.parse(since)), String(queued || ''), String(openSubagents(row) || '')) +
      padTo(oneLine(doing(row, now)), rest);
    const mark = needy.has(name) ? '!' : ' ';
    return row === selected
      ? paint('inverse', `›${mark}${who}${what}${more}`)
      : ` ${paint('blocked', mark)}${who}${paint(toneOf(state), what)}${more}`;
  });
  const place = rows.length > room ? `${session.agents.indexOf(selected) + 1} of ${session.agents.length}` : '';
  const head = `   ${padTo('AGENT', nameWidth)}  STATE   ${counts('FOR', 'MAIL', 'SUB')}${padTo('DOING', Math.max(0, rest - place.length))}${place}`;
  return height > 1 ? [paint('dim', head), ...lines] : lines;
}

function rowsOf({ agents }: Session): Row[] {
  return agents.flatMap((agent, index) =>
    agent.team === null || agent.team === agents[index - 1]?.team ? [agent] : [agent.team, agent],
  );
}
