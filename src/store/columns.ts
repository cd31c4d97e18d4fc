// SQLite has neither objects nor booleans. A column's name means the same kind of value in every table.

const JSON_COLUMNS = new Set([
  'after',
  'commits',
  'detail',
  'ending',
  'history',
  'offer',
  'operator',
  'placement',
  'question',
  'reply',
  'settings',
  'source',
  'spec',
  'told',
  'trail',
  'typing',
  'verdict',
  'watchdog',
]);

const BOOLEAN_COLUMNS = new Set(['alert', 'background', 'held', 'observed', 'proven', 'sealed']);

export function encodeValue(value: unknown): unknown {
  if (typeof value === 'boolean') return Number(value);
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : value;
}

export function decodeRow(row: Record<string, unknown>): Record<string, unknown> {
  const decoded: Record<string, unknown> = {};
  for (const [column, value] of Object.entries(row)) {
    if (JSON_COLUMNS.has(column) && typeof value === 'string') decoded[column] = JSON.parse(value);
    else decoded[column] = BOOLEAN_COLUMNS.has(column) && value !== null ? Boolean(value) : value;
  }
  return decoded;
}
