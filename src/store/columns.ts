import { DroverError } from '../system/errors.ts';

// SQLite has neither objects nor booleans. A column's name means the same kind of value in every table.

export const JSON_COLUMNS = new Set([
  'after',
  'approval',
  'commits',
  'declared',
  'detail',
  'ending',
  'findings',
  'history',
  'marks',
  'offer',
  'operator',
  'placement',
  'question',
  'reply',
  'review',
  'settings',
  'source',
  'spec',
  'terms',
  'told',
  'trail',
  'typing',
  'verdict',
  'watchdog',
]);

const BOOLEAN_COLUMNS = new Set(['alert', 'background', 'earlier', 'held', 'observed', 'proven', 'sealed']);

export function encodeValue(value: unknown): unknown {
  if (typeof value === 'boolean') return Number(value);
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : value;
}

export function decodeRow(row: Record<string, unknown>): Record<string, unknown> {
  const decoded: Record<string, unknown> = {};
  for (const [column, value] of Object.entries(row)) {
    if (JSON_COLUMNS.has(column) && typeof value === 'string') decoded[column] = parseColumn(column, value);
    else decoded[column] = BOOLEAN_COLUMNS.has(column) && value !== null ? Boolean(value) : value;
  }
  return decoded;
}

function parseColumn(column: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const problem = `the store has a row that cannot be read: its ${column} is not JSON.`;
    throw new DroverError('failed', problem, 'See which, and how to mend it: drover doctor');
  }
}
