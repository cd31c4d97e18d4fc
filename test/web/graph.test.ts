import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BOX, layOut } from '../../src/web/page/graph.ts';

test('every task lies right of its prerequisites, joined to each, and no two boxes overlap', () => {
  const plans = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 25, size: 'max' }).map((picks) =>
    picks
      .map((each, index) => ({
        id: `t${index}`,
        after: index === 0 ? [] : [...new Set(each.map((pick) => `t${pick % index}`))],
      }))
      .reverse(),
  );
  const property = fc.property(plans, (tasks) => {
    const { places, edges, width, height } = layOut(tasks);
    expect(edges.map(({ from, to }) => `${from}>${to}`).sort()).toEqual(
      tasks.flatMap(({ id, after }) => after.map((each) => `${each}>${id}`)).sort(),
    );
    for (const { from, to } of edges) expect(places.get(from).x + BOX.width).toBeLessThan(places.get(to).x);
    const boxes = [...places.values()];
    const isAstray = (box) => box.y < 0 || box.x + BOX.width > width || box.y + BOX.height > height;
    const overlaps = (box) =>
      boxes.some((other) => other !== box && other.x === box.x && Math.abs(other.y - box.y) < BOX.height);
    expect(boxes.filter((box) => isAstray(box) || overlaps(box))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
