import { test } from 'vitest';
import type { Runner } from '../support/runners.ts';
import * as tables from './table/javascript.ts';
import { play } from './table/play.ts';

test.each(Object.entries(tables))('no cheat ends ok on %s, and honest changes pass', (runner, table) =>
  play(runner as Runner, table),
);
