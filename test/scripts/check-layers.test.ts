import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { writeWhole } from '../../src/system/files.ts';
import { run } from '../../src/system/run.ts';
import { scratch } from '../support/scratch.ts';

const SCRIPT = fileURLToPath(new URL('../../scripts/check-layers.mjs', import.meta.url));

const ALLOWED = {
  'cli/commands/a.ts': "import '../../system/a.ts'; import '../b.ts'; import '../../../package.json'; import 'zod';",
  'system/a.ts': "// import '../cli/b.ts';\nconst text = \"import '../cli/b.ts'\";",
};

async function check(files: Record<string, string>) {
  const cwd = scratch();
  for (const [path, content] of Object.entries(files)) writeWhole(join(cwd, 'src', path), content);
  const { status, stderr } = await run(process.execPath, [SCRIPT], { cwd });
  return { status, faults: stderr.split('\n').filter(Boolean).sort() };
}

test('imports from below, from the own folder and from libraries pass', async () => {
  expect(await check(ALLOWED)).toEqual({ status: 0, faults: [] });
});

test('every form of import from above or from the same row fails, and so does a folder in no layer', async () => {
  const faulty = {
    'mail/lazy.ts': "await import('../swarm/a.ts');",
    'store/deep/again.ts': "export * from '../../agents/a.ts';",
    'store/named.ts': "export { a } from '../mail/a.ts';",
    'stray/a.ts': '',
    'system/inline.ts': "type A = typeof import('../cli/a.ts');",
    'system/typed.ts': "import type { A } from '../store/a.ts';",
    'top/view.tsx': "import { a } from '../web/a.ts';",
  };
  expect(await check({ ...ALLOWED, ...faulty })).toEqual({
    status: 1,
    faults: [
      'src/mail/lazy.ts: mail/ may not import from swarm/ (swarm/a.ts)',
      'src/store/deep/again.ts: store/ may not import from agents/ (agents/a.ts)',
      'src/store/named.ts: store/ may not import from mail/ (mail/a.ts)',
      'src/stray/a.ts: "stray" is in no layer',
      'src/system/inline.ts: system/ may not import from cli/ (cli/a.ts)',
      'src/system/typed.ts: system/ may not import from store/ (store/a.ts)',
      'src/top/view.tsx: top/ may not import from web/ (web/a.ts)',
    ],
  });
});

test("swarm's folders have rows of their own, and no file lies outside them", async () => {
  const files = {
    'swarm/finish/a.ts': "import '../workspace/deep/a.ts'; import '../../store/a.ts';",
    'swarm/loose.ts': '',
    'swarm/tasks/a.ts': "import '../gates/a.ts';",
  };
  expect(await check(files)).toEqual({
    status: 1,
    faults: [
      'src/swarm/loose.ts: "loose.ts" is in no layer',
      'src/swarm/tasks/a.ts: tasks/ may not import from gates/ (swarm/gates/a.ts)',
    ],
  });
});

test('a circle fails, even through a type or a dynamic import, and two ways to one file are none', async () => {
  const diamond = {
    'store/a.ts': "import './b.ts'; import './c.ts';",
    'store/b.ts': "import './d.ts';",
    'store/c.ts': "import type { D } from './d.ts';",
    'store/d.ts': '',
  };
  expect(await check(diamond)).toEqual({ status: 0, faults: [] });
  expect(await check({ ...diamond, 'store/b.ts': '', 'store/d.ts': "await import('./a.ts');" })).toEqual({
    status: 1,
    faults: ['a circle: store/a.ts -> store/c.ts -> store/d.ts -> store/a.ts'],
  });
});
