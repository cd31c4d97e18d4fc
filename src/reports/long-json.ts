import type { Stretch } from './timeline.ts';

const PIECE_CHARACTERS = 64 * 1024;

/**
 * The JSON of a report or a timeline, in pieces. The stretches of a busy month are too many for one string, so each
 * object is left open for its long list.
 */
export function* jsonInPieces<Key extends string>(
  whole: Record<Key, readonly { stretches: Iterable<Stretch> }[]>,
  key: Key,
  toJson: (value: unknown) => string = JSON.stringify,
): Generator<string> {
  const opened = (fields: object, list: string): string => `${toJson(fields).slice(0, -1)},"${list}":[`;
  yield opened({ ...whole, [key]: undefined }, key);
  for (const [index, { stretches, ...lane }] of whole[key].entries()) {
    let piece = `${index > 0 ? ',' : ''}${opened(lane, 'stretches')}`;
    let comma = '';
    for (const stretch of stretches) {
      piece += comma + toJson(stretch);
      comma = ',';
      if (piece.length < PIECE_CHARACTERS) continue;
      yield piece;
      piece = '';
    }
    yield `${piece}]}`;
  }
  yield ']}\n';
}
