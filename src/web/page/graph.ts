/** Where a task graph's boxes and lines go, in pixels. Work flows from left to right. */
export interface Graph {
  width: number;
  height: number;
  /** The top left corner of each task that has a prerequisite or is one. */
  places: Map<string, { x: number; y: number }>;
  edges: { from: string; to: string; path: string }[];
}

export const BOX = { width: 196, height: 56 } as const;
const GAP = { x: 40, y: 12 } as const;

/** A task, or the room that a line takes as it passes through a column. */
interface Slot {
  id: string | null;
  column: number;
  height: number;
  middle: number;
  parents: Slot[];
}

export function layOut(tasks: readonly { id: string; after: readonly string[] }[]): Graph {
  const prerequisites = new Map(tasks.map(({ id, after }) => [id, after]));
  const wanted = new Set(tasks.flatMap(({ after }) => after));
  const columns: Slot[][] = [];
  const slots = new Map<string, Slot>();
  const passages = new Map<Slot, Slot>();
  const add = (id: string | null, column: number, parents: Slot[]): Slot => {
    const slot = { id, column, height: id === null ? 0 : BOX.height, middle: 0, parents };
    columns[column] = [...(columns[column] ?? []), slot];
    return slot;
  };
  /** The lines that leave one task run together until they part. */
  const extend = (slot: Slot, column: number): Slot => {
    let end = slot;
    while (end.column < column) {
      const next = passages.get(end) ?? add(null, end.column + 1, [end]);
      passages.set(end, next);
      end = next;
    }
    return end;
  };
  const place = (id: string): Slot => {
    const known = slots.get(id);
    if (known) return known;
    const before = (prerequisites.get(id) ?? []).filter((each) => prerequisites.has(each)).map(place);
    const column = Math.max(-1, ...before.map((slot) => slot.column)) + 1;
    const parents = before.map((each) => extend(each, column - 1));
    const slot = add(id, column, parents);
    slots.set(id, slot);
    return slot;
  };
  for (const { id, after } of tasks) if (after.length > 0 || wanted.has(id)) place(id);
  const height = Math.max(0, ...columns.map(stack));
  return {
    width: Math.max(0, columns.length * (BOX.width + GAP.x) - GAP.x),
    height,
    places: new Map([...slots].map(([id, slot]) => [id, { x: leftOf(slot), y: slot.middle - BOX.height / 2 }])),
    edges: [...slots].flatMap(([to, slot]) => slot.parents.map((parent) => ({ to, ...trace(parent, slot) }))),
  };
}

/** Puts a column's slots in the order of their parents, which keeps lines from crossing. Returns its height. */
function stack(column: Slot[]): number {
  const pull = ({ parents }: Slot): number => parents.reduce((sum, { middle }) => sum + middle / parents.length, 0);
  let bottom = -GAP.y;
  for (const slot of column.sort((a, b) => pull(a) - pull(b))) {
    // Rising no higher than its highest parent keeps a chain of tasks on one straight line.
    const level = slot.parents.length > 0 ? Math.min(...slot.parents.map(({ middle }) => middle)) : 0;
    slot.middle = Math.max(bottom + GAP.y + slot.height / 2, level);
    bottom = slot.middle + slot.height / 2;
  }
  return bottom + 1;
}

function trace(parent: Slot, child: Slot): { from: string; path: string } {
  let path = '';
  for (let [start, end] = [parent, child]; ; [start, end] = [start.parents[0] as Slot, start]) {
    const bend = leftOf(end) - GAP.x / 2;
    path = `H${leftOf(start) + BOX.width}C${bend} ${start.middle} ${bend} ${end.middle} ${leftOf(end)} ${end.middle}${path}`;
    if (start.id !== null) return { from: start.id, path: `M${leftOf(start) + BOX.width} ${start.middle}${path}` };
  }
}

function leftOf({ column }: Slot): number {
  return column * (BOX.width + GAP.x);
}
