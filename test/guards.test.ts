import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GUARDS } from './guards.mjs';

test.each(GUARDS)('`npm run guards` can still find guard $name', ({ file, text, test: [path, title = ''] }) => {
  expect(readFileSync(file, 'utf8').split(text)).toHaveLength(2);
  if (path !== 'chaos') expect(readFileSync(path, 'utf8')).toContain(title);
});
