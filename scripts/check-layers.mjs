// Fails when a folder of src/ imports from its own row or a row above it. See docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';

const ROWS = [
  ['cli'],
  ['mcp', 'web', 'top', 'hooks'],
  ['setup', 'drill'],
  ['reports'],
  ['watchdog'],
  ['swarm', 'subagents'],
  ['mail'],
  ['agents'],
  ['providers'],
  ['store'],
  ['system'],
];

const source = process.argv[2] ?? 'src';
const folderOf = (path) => relative(source, path).split(sep)[0];
const rowOf = (folder) => ROWS.findIndex((row) => row.includes(folder));

const faults = [];
for (const name of readdirSync(source, { recursive: true }).filter((each) => /\.tsx?$/.test(each))) {
  const file = join(source, name);
  const from = folderOf(file);
  if (rowOf(from) < 0) faults.push(`${file}: "${from}" is in no layer`);
  for (const fileName of importsOf(file)) {
    if (!fileName.startsWith('.') || fileName.endsWith('/package.json')) continue;
    const to = folderOf(join(dirname(file), fileName));
    if (to !== from && rowOf(to) <= rowOf(from)) faults.push(`${file}: ${from}/ may not import from ${to}/`);
  }
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;

function importsOf(file) {
  const names = [];
  const note = ({ source }) => typeof source?.value === 'string' && names.push(source.value);
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    TSImportType: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
  }).visit(parseSync(file, readFileSync(file, 'utf8')).program);
  return names;
}
