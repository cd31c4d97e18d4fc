// The files that decide how the tests run: those that the verify command names, and those that they name in turn.
import { basename, dirname, join } from 'node:path/posix';
import { orNull } from '../../../../system/errors.ts';
import { escapeRegExp } from '../../../../system/text.ts';
import { isAmongSource, isRunnerConfig } from '../material.ts';

/** A piece of a command, a script or a config, whose paths start from `dir`. */
interface Passage {
  text: string;
  dir: string;
  kind: 'shell' | 'config' | 'code';
}

/** A package's script or a Makefile's rule, which runs only if something asks for it by name. */
type Target = Passage & { name: string };

export interface Project {
  command: string;
  /** Where the command runs. */
  folder: string;
  /** Every path, from before the change and after it. */
  paths: ReadonlySet<string>;
  /** The files that changed. Only the configs above these are read. */
  changed: readonly string[];
  /** A file's text from before the change. */
  read(path: string): Promise<string>;
}

const RECIPES: [program: RegExp, files: RegExp][] = [
  [/\bg?make\b|\$\(MAKE\)/, /^(GNUm|[Mm])akefile$/],
  [/\bjust\b/, /^\.?[Jj]ustfile$/],
  [/\btask\b/, /^Taskfile\.ya?ml$/],
  [/\brake\b/, /^Rakefile$/],
  [/\btox\b/, /^tox\.(ini|toml)$/],
];

const PATH = /[\w.@-][\w./@-]*/g;
const ENDINGS = ['', '.js', '.ts', '.mjs', '.cjs', '.py', '/index.js', '/index.ts', '/__init__.py'];
const TELLING_NAME = /(^|[._-])((run)?tests?|checks?|verify|asserts?|expected|lint|ci|run|runner)([._-]|$)|\.mk$/i;
const HELPER_NAME = /common|helper|util|setup|config|plugin|env|shared|base/i;
const PRODUCT_NAME = /^(index|main|cli|app|server)\./;

// These match what stands before a path.
const LOADING_FLAG =
  /(\b(node|tsx|mocha|ruby)\b.* -r|\b(make|just)\b.* -f|\b(pytest|addopts|jest|vitest)\b.*[ "']-[cp]|--(require|import|[\w-]*(loader|config|reporter|env-file)))[ =,"']+$/;
const LOADING_KEY =
  /(setup|teardown|environment|transform|reporter|runner|resolver|plugin|preset|serializer|sequencer|processor|require)\w*["']?\s*[:=]\s*([[({]((resolve|join)\(|[^\])}({])*|[\w.(]*["'][^"'\n]*)$/i;
const IMPORT = /((from|import|require\()\s*["']|(^|[\n;&])\s*(source|\.) +["']?)$/;
const RUN =
  /(^|[\n;&]|\b(then|do|exec))\s*@?(\w+=\S* +)*([\w =-]*\b(sh|bash|zsh|node|tsx|ts-node|bun|python3?|ruby|perl) +(-(?!-?c|n\b)\S+ +(\.\S+ +)?)*)?["']?$/;
/** What follows a program whose output is examined, as the product's would be. */
const EXAMINED = /^[^\n;&|]*((?<!2)>(?! ?\/dev\/null)|\|(?!\|| *tee))/;

export async function findHarness(project: Project): Promise<Set<string>> {
  const { paths, folder, read } = project;
  const above = new Set([join(folder, 'file'), ...project.changed].flatMap(foldersAbove));
  const nearby = [...paths].filter((path) => above.has(dirname(path)));
  const harness = new Set<string>();
  const passages: Passage[] = [{ text: project.command, dir: folder, kind: 'shell' }];
  const targets = new Set<Target>();
  const take = async (path: string, dir = dirname(path)): Promise<void> => {
    if (harness.has(path)) return;
    harness.add(path);
    const text = await read(path);
    const kind = kindOf(path, text);
    if (/(makefile|\.mk|justfile)$/i.test(path)) for (const rule of rulesOf(text, dir)) targets.add(rule);
    // A script's paths may start from where it is run, or from where it is.
    else for (const from of new Set([dir, dirname(path)])) passages.push({ text, dir: from, kind });
  };

  for (const path of nearby.filter(isRunnerConfig)) await take(path);
  for (const path of nearby.filter((each) => /^(package\.json|pyproject\.toml|\.npmrc)$/.test(basename(each)))) {
    const text = await read(path);
    const dir = dirname(path);
    if (!path.endsWith('.json'))
      passages.push({ text: text.match(/.*(addopts|node-options).*/)?.[0] ?? '', dir, kind: 'config' });
    const { scripts = {}, jest, mocha } = orNull(() => JSON.parse(text)) ?? {};
    passages.push({ text: JSON.stringify([jest, mocha]), dir, kind: 'config' });
    for (const [name, script] of Object.entries(scripts ?? {}))
      targets.add({ name, text: String(script), dir, kind: 'shell' });
  }

  // The list grows as it is read.
  for (const passage of passages) {
    for (const [program, files] of RECIPES.filter(() => passage.kind === 'shell'))
      if (program.test(passage.text))
        for (const path of nearby.filter((each) => files.test(basename(each)))) await take(path);
    for (const path of namedIn(passage, paths)) await take(path, passage.dir);
    const said = passages.flatMap(({ text, kind }) => (kind === 'shell' ? text : [])).join('\n');
    for (const target of targets) if (asksFor(said, target.name) && targets.delete(target)) passages.push(target);
  }
  return harness;
}

function foldersAbove(path: string): string[] {
  return path === '.' ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

function kindOf(path: string, text: string): Passage['kind'] {
  if (/\.((ba)?sh|ya?ml)$|tox\.\w+$/.test(path) || /^#!.*sh\b/.test(text)) return 'shell';
  return isRunnerConfig(path) || /config/.test(basename(path)) ? 'config' : 'code';
}

/** A Makefile's rules. What stands between them, and its first rule, have no name and always count. */
function rulesOf(text: string, dir: string): Target[] {
  const blocks = text.split(/\n(?=\S)/).filter((block) => !/^(#|\.PHONY)/.test(block));
  const names = blocks.map((block) => block.match(/^([\w./-]+)[^:=\n]*:(?!=)/)?.[1] ?? '');
  const first = names.findIndex(Boolean);
  return blocks.map((block, at) => ({ name: at === first ? '' : (names[at] ?? ''), text: block, dir, kind: 'shell' }));
}

/** npm also runs `pretest` for `test`, and tools take `test:*` for `test:unit`. */
function asksFor(said: string, name: string): boolean {
  const forms = [name, name.replace(/^(pre|post)/, ''), name.replace(/:.*/, ':*')].map(escapeRegExp);
  return name === '' || new RegExp(`(^|[\\s"']|npm:)(${forms.join('|')})($|[\\s"';&|)])`).test(said);
}

/** The files that a passage runs or loads. The code under test is often named too, and must not be among them. */
function namedIn({ text, dir, kind }: Passage, paths: ReadonlySet<string>): string[] {
  const dirs = [dir, ...[...text.matchAll(/\bcd +([\w./-]+)/g)].map(([, to = '']) => join(dir, to))];
  return [...text.matchAll(PATH)].flatMap(({ 0: word, index }) => {
    // A path may follow a variable, as in `$ROOT/run.sh` or `<rootDir>/setup.js`, and Python writes its modules with dots.
    const forms = [word, text[index - 1] === '$' ? word.replace(/^\w+\//, '') : word.replaceAll('.', '/')];
    const candidates = dirs.flatMap((from) => forms.flatMap((form) => ENDINGS.map((end) => join(from, form + end))));
    const path = candidates.find((each) => paths.has(each));
    if (path === undefined) return [];
    const before = text.slice(Math.max(0, index - 300), index).replace(/("?\$[({][^)}]*[)}]"?\/|\$)$/, '');
    const exact = path.endsWith(basename(word));
    if (LOADING_FLAG.test(before) || (kind === 'config' && LOADING_KEY.test(before))) return [path];
    if (isAmongSource(path) || PRODUCT_NAME.test(basename(path))) return [];
    const runs = kind === 'shell' && exact && RUN.test(before) && !EXAMINED.test(text.slice(index));
    const imports = kind !== 'code' && IMPORT.test(before) && HELPER_NAME.test(path);
    return runs || imports || (exact && TELLING_NAME.test(basename(path))) ? [path] : [];
  });
}
