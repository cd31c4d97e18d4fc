import type { VNode } from 'preact';
import { type Place, pathTo } from '../../system/links.ts';
import { Drawer } from './drawer.tsx';
import type { Feed } from './feed.ts';
import { Panel } from './frame.tsx';
import { ReviewPanel } from './review.tsx';
import { TaskPanel } from './task.tsx';

/** The panel that a place has over the overview, if it has one. */
export function panelAt(place: Place, { herd, agent: detail, dialogs }: Feed, now: number): VNode | null {
  if (place.review) return <ReviewPanel key={place.review} team={place.review} task={place.task} />;
  if (!herd) return null;
  const key = pathTo(place);
  const missing = (title: string, text: string): VNode => (
    <Panel key={key} title={title} narrow>
      <p class="muted">{text}</p>
    </Panel>
  );
  if (place.agent) {
    const agent = herd.agents.find(({ name }) => name === place.agent);
    if (!agent) return missing(place.agent, 'There is no agent of this name now.');
    const dialog = dialogs?.find((each) => each.agent === agent.name);
    const question = herd.needs.find(({ kind, agents }) => kind === 'question' && agents[0] === agent.name)?.detail;
    return (
      <Drawer
        key={key}
        {...{ agent, dialog, question, now }}
        detail={detail?.name === agent.name ? detail : undefined}
      />
    );
  }
  if (!place.team) return null;
  const team = herd.teams.find((each) => each.team === place.team);
  if (!team) return missing(`Team ${place.team}`, 'No team of this name is running now.');
  if (!place.task) return null;
  const task = team.tasks.find(({ id }) => id === place.task);
  return task ? (
    <TaskPanel key={key} team={team} task={task} />
  ) : (
    missing(`Task ${place.task}`, `Team ${team.team} has no such task.`)
  );
}
