// The dashboard's addresses. The page imports this file, so it uses nothing of Node's.

const KEYS = ['agent', 'team', 'review', 'task'] as const;

/** What a link opens: an `agent`, a `team`, or the `review` of the team of that name; with `task`, one of its tasks. */
export type Place = { [Key in (typeof KEYS)[number]]?: string };

/** The place is in the fragment, which a browser keeps through signing in. With none, this is the overview. */
export function pathTo(place: Place): string {
  const query = new URLSearchParams();
  for (const key of KEYS) if (place[key]) query.set(key, place[key]);
  return query.toString() ? `/#${query}` : '/';
}

export function placeAt(fragment: string): Place {
  const query = new URLSearchParams(fragment.slice(1));
  return Object.fromEntries(KEYS.flatMap((key) => (query.get(key) ? [[key, query.get(key)]] : [])));
}
