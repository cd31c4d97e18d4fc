import { useCallback, useEffect, useState } from 'preact/hooks';
import type { Need } from '../../reports/needs.ts';
import { VERBS } from '../../reports/review/words.ts';
import type { Decision } from '../../swarm/finish/decisions.ts';
import type { Action } from '../team-routes.ts';
import { Shared, useShared } from './hooks.ts';
import { tell } from './notices.ts';
import { place } from './place.ts';
import { post } from './post.ts';
import { ask } from './token.ts';

/** The server's actions that are under way, whichever tab began them. */
export const running = new Shared<Action[]>([]);
/** An open review says this above its buttons, since a notice for each task would bury the next. */
export const lastDone = new Shared<Pick<Action, 'team' | 'text'> | null>(null);
/** Counts the beginnings and ends of actions, so that what is shown is read again at once. */
const changes = new Shared(0);

const PATIENCE_MS = 30_000;
/** Short good news of a task goes by itself. */
const BRIEF = { characters: 90, ms: 4000 };

interface Reading<Value> {
  value?: Value;
  /** Why the last try failed. */
  error?: string;
}

/** What the route gives, read again `everyMs` after each reply, and whenever an action begins or ends. */
export function usePolled<Value>(path: string, everyMs: number): Reading<Value> {
  const [reading, setReading] = useState<Reading<Value>>({});
  const round = useShared(changes);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round starts the reading afresh
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | null | undefined;
    const look = async (): Promise<void> => {
      const next = await read<Value>(path);
      if (timer === null) return;
      setReading((before) => ({ value: before.value, ...next }));
      timer = setTimeout(look, everyMs);
    };
    void look();
    return () => {
      clearTimeout(timer ?? undefined);
      timer = null;
    };
  }, [path, everyMs, round]);
  return reading;
}

/** What the route gives, read once and again only when the function is called. */
export function useRead<Value>(path: string): [Reading<Value>, () => void] {
  const [reading, setReading] = useState<Reading<Value>>({});
  const load = useCallback(() => void read<Value>(path).then(setReading), [path]);
  useEffect(load, [load]);
  return [reading, load];
}

async function read<Value>(path: string): Promise<Reading<Value>> {
  try {
    const response = await ask(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const json = await response.json();
    return response.ok ? { value: json } : { error: json.error };
  } catch {
    return { error: 'drover does not answer.' };
  }
}

export function routeOf(team: string, task?: string): string {
  return `/api/teams/${encodeURIComponent(team)}${task === undefined ? '' : `/tasks/${encodeURIComponent(task)}`}`;
}

/** True once it is done or under way. Otherwise the person has been told why not. */
export async function act({ team, task, verb, ...shown }: Decision): Promise<boolean> {
  const action = await post<Action>(nameOf({ task, verb }), `${routeOf(team, task)}/${verb}`, shown);
  if (action?.state === 'running') running.set([...running.value.filter(({ id }) => id !== action.id), action]);
  else if (action) announce(action);
  changes.set(changes.value + 1);
  return action !== null;
}

/** Tells of each slow action as it ends, on whatever screen, and gives what teams that are shut down have left. */
export function useMorning(): Need[] {
  const { value: actions } = usePolled<Action[]>('/api/actions', useShared(running).length > 0 ? 1000 : 5000);
  useEffect(() => {
    if (!actions) return;
    for (const lost of running.value.filter(({ id }) => !actions.some((each) => each.id === id)))
      tell(nameOf(lost), 'drover web was restarted before this ended. Check how it stands.', 'trouble');
    running.set(actions.filter(({ state }) => state === 'running'));
    for (const action of actions) if (action.state !== 'running') announce(action);
  }, [actions]);
  return usePolled<Need[]>('/api/left-behind', 10_000).value ?? [];
}

function announce({ id, state, text, ...action }: Action): void {
  const told: string[] = JSON.parse(localStorage.getItem('told') ?? '[]');
  if (told.includes(id)) return;
  localStorage.setItem('told', JSON.stringify([id, ...told].slice(0, 500)));
  changes.set(changes.value + 1);
  if (state === 'failed' || place.value.review !== action.team) {
    tell(nameOf(action), text, state === 'done' ? 'done' : 'trouble');
    return;
  }
  const done = { team: action.team, text };
  lastDone.set(done);
  if (action.task !== undefined && text.length <= BRIEF.characters)
    setTimeout(() => lastDone.value === done && lastDone.set(null), BRIEF.ms);
}

function nameOf({ verb, task }: Pick<Action, 'verb' | 'task'>): string {
  return task === undefined ? VERBS[verb].label : `${VERBS[verb].label} ${task}`;
}
