// Fails when a folder of src/ imports from its own row or a row above it, or files import each other in a circle.
// See docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';

/** The rows of the folders in src/, and in src/swarm. */
const ROWS = {
  '.': [
    ['cli'],
    ['mcp', 'web', 'top', 'hooks'],
    ['compat'],
    ['setup'],
    ['drill'],
    ['testkit'],
    ['reports'],
    ['watchdog'],
    ['swarm', 'subagents'],
    ['mail'],
    ['agents'],
    ['providers'],
    ['store'],
    ['system'],
  ],
  swarm: [['finish'], ['solo'], ['team'], ['sources'], ['gates'], ['tasks'], ['workspace']],
};

const source = process.argv[2] ?? 'src';
const files = readdirSync(source, { recursive: true }).filter((each) => /\.tsx?$/.test(each));
const imports = new Map(files.map((file) => [file, importsOf(file)]));

const faults = [...Object.entries(ROWS).flatMap(([parent, rows]) => layerFaults(parent, rows)), ...circles()];
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;

function layerFaults(parent, rows) {
  const prefix = parent === '.' ? '' : parent + sep;
  const folderOf = (file) => (file.startsWith(prefix) ? file.slice(prefix.length).split(sep)[0] : null);
  const rowOf = (folder) => rows.findIndex((row) => row.includes(folder));
  return [...imports].flatMap(([file, imported]) => {
    const from = folderOf(file);
    if (from === null) return [];
    if (rowOf(from) < 0) return [`${join(source, file)}: "${from}" is in no layer`];
    const isAbove = (to) => to !== null && to !== from && rowOf(to) <= rowOf(from);
    const above = imported.filter((each) => isAbove(folderOf(each)));
    return above.map((each) => `${join(source, file)}: ${from}/ may not import from ${folderOf(each)}/ (${each})`);
  });
}

/** Types and dynamic imports count too, since a reader must follow them all the same. */
function circles() {
  const [found, seen] = [[], new Set()];
  const visit = (file, path) => {
    if (path.includes(file)) found.push(`a circle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`);
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of imports.get(file) ?? []) visit(next, [...path, file]);
  };
  for (const file of files) visit(file, []);
  return found;
}

function importsOf(file) {
  const names = [];
  const note = ({ source }) => typeof source?.value === 'string' && names.push(source.value);
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    TSImportType: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
  }).visit(parseSync(file, readFileSync(join(source, file), 'utf8')).program);
  const own = names.filter((name) => name.startsWith('.') && !name.endsWith('/package.json'));
  return [...new Set(own.map((name) => join(dirname(file), name)))];
}
