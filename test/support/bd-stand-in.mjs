// A tracker in a JSON file, for where there is no real bd. Its replies have the shapes in fixtures/beads, and the tests
// that use it also run on the real program. It has the stricter rules of 1.x on who may change a claimed bead.
import { mkdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

const strings = 'title description parent deps type status assignee actor reason limit append-notes'.split(' ');
const options = Object.fromEntries(strings.map((name) => [name, { type: 'string' }]));
const { values, positionals } = parseArgs({ options, strict: false });
const [verb, id] = positionals;
const dir = process.env.BEADS_DIR ?? resolve('.beads');
const [file, lock] = [join(dir, 'beads.json'), join(dir, 'lock')];

if (verb === 'init') {
  mkdirSync(dir);
  writeFileSync(join(dir, '.gitignore'), '*\n');
  writeFileSync(file, '[]');
  process.exit();
}
for (;;) {
  try {
    mkdirSync(lock);
    break;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
    await sleep(10);
  }
}
const beads = JSON.parse(readFileSync(file, 'utf8'));
const reply = answer(beads.find((each) => each.id === id));
writeFileSync(`${file}.new`, JSON.stringify(beads));
renameSync(`${file}.new`, file);
rmdirSync(lock);
console.log(JSON.stringify(reply));
process.exitCode = reply.error ? 1 : 0;

function answer(bead) {
  const { parent, title, description, status, assignee } = values;
  if (verb === 'where') return { path: dir };
  if (verb === 'swarm') return id === 'create' ? { swarm_id: 't-swarm' } : { swarmable: true, errors: null };
  const cap = Number(process.env.BEADS_MAX_ROWS);
  if (verb === 'list' && cap > 0 && beads.length > cap) return { error: 'too many rows' };
  if (verb === 'list') return beads.slice(0, Number(values.limit ?? 50) || undefined);
  if (verb === 'create') {
    const number = beads.filter((each) => each.parent === parent).length + 1;
    const dependencies = values.deps?.split(',').map((on) => ({ depends_on_id: on, type: 'blocks' }));
    const made = {
      id: parent ? `${parent}.${number}` : `t-${number}`,
      status: 'open',
      issue_type: values.type ?? 'task',
    };
    beads.push({ ...made, title, description, parent, dependencies });
    return beads.at(-1);
  }
  if (!bead) return { error: 'no issues found matching the provided IDs' };
  if (values.claim && bead.assignee) return { error: `issue already claimed by ${bead.assignee}` };
  const actor = values.actor ?? process.env.BEADS_ACTOR;
  const isAnothers = bead.assignee && bead.assignee !== actor && !values.force;
  if (isAnothers && bead.status === 'in_progress' && assignee !== undefined && assignee !== bead.assignee)
    return { error: `cannot reassign ${id}: held by "${bead.assignee}" (in_progress)` };
  if (isAnothers && verb === 'close') return { error: `cannot close ${id}: assignee is "${bead.assignee}"` };
  if (values.claim) Object.assign(bead, { status: 'in_progress', assignee: actor });
  if (verb === 'update') Object.assign(bead, { status: status ?? bead.status, assignee: assignee ?? bead.assignee });
  if (verb === 'close') Object.assign(bead, { status: 'closed', close_reason: values.reason ?? 'Closed' });
  return [bead];
}
