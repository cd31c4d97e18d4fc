import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultConfig } from '../../src/system/config.ts';
import { readDuration } from '../../src/system/read-duration.ts';

test('the manual gives every timing and limit with its true default', () => {
  const page = readFileSync(new URL('../../docs/configuration.md', import.meta.url), 'utf8');
  const rows = [
    ...page
      .slice(page.indexOf('### Timings'), page.indexOf('## Variables'))
      .matchAll(/^\| `(\w+)` +\| `?([^|`]+?)`? +\|/gm),
  ];
  const value = (text: string) =>
    text.startsWith('[') ? text.slice(1, -1).split(', ').map(readDuration) : (readDuration(text) ?? Number(text));
  const { timings, limits } = defaultConfig();
  expect(Object.fromEntries(rows.map(([, key, text]) => [key, value(text ?? '')]))).toEqual({ ...timings, ...limits });
});
