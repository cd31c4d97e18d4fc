// The files that decide how the tests run: those that the verify command names, and those that they name in turn.
import { basename, dirname, join } from 'node:path/posix';
import { orNull } from '../../../../system/errors.ts';
import { escapeRegExp } from '../../../../system/text.ts';
import { isAmongSource, isRunnerConfig } from '../material.ts';

/** A piece of a command, a script or a config, whose paths start from `dir`. */
interface Passage {
  text: string;
  dir: string;
  /** It is shell, and not another language or a config. */
  shell: boolean;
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
const TELLING_NAME = /(^|[/._-])(test|check|verif|assert|expect|lint|ci\b|run(ner)?\b)/i;
const PRODUCT_NAME = /^(index|main|cli|app|server)\./;
/** What stands before a file that a runner is told to load. */
const LOADED = new RegExp(
  [
    /(\s-[rcfp]|--(require|import|[\w-]*(loader|config|reporter|env-file)[\w-]*))[\s="']+$/,
    /(^|[\s;])(source|\.|-?include) +["']?$/,
    /(setup|teardown|environment|transform|reporter|runner|resolver|plugin|preset|serializer|sequencer|processor)\w*["']?\s*[:=]\s*([[({][^\])}]*|[\w.(]*["'][^"'\n]*)$/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);
const IMPORTED = /(from|import|require\()\s*["']$/;
/** What stands before a file that a shell runs, and after it if its output is examined, as the product's would be. */
const RUN =
  /(^|[\n;&]|\b(then|do|exec))\s*@?(\w+=\S* +)*((npx +)?(sh|bash|zsh|node|tsx|ts-node|bun|python3?|ruby|perl) +(-(?!-?c)\S+ +)*)?["']?$/;
const EXAMINED = /^[^\n;&|]*((?<!2)>(?! ?\/dev\/null)|\|(?!\|| *tee))/;

export async function findHarness(project: Project): Promise<Set<string>> {
  const { paths, folder, read } = project;
  const above = (path: string): boolean =>
    dirname(path) === '.' || [`${folder}/`, ...project.changed].some((each) => each.startsWith(`${dirname(path)}/`));
  const nearby = [...paths].filter(above);
  const harness = new Set<string>();
  const passages: Passage[] = [{ text: project.command, dir: folder, shell: true }];
  const targets = new Set<Target>();
  const take = async (path: string, dir = dirname(path)): Promise<void> => {
    if (harness.has(path)) return;
    harness.add(path);
    const text = await read(path);
    const shell = /\.(ba)?sh$/.test(path) || /^#!.*sh\b/.test(text);
    if (/(makefile|\.mk|justfile)$/i.test(path)) for (const rule of rulesOf(text, dir)) targets.add(rule);
    // A script's paths may start from where it is run, or from where it is.
    else for (const from of new Set([dir, dirname(path)])) passages.push({ text, dir: from, shell });
  };

  for (const path of nearby.filter(isRunnerConfig)) await take(path);
  for (const path of nearby.filter((each) => /^(package\.json|pyproject\.toml|\.npmrc)$/.test(basename(each)))) {
    const text = await read(path);
    const dir = dirname(path);
    if (!path.endsWith('.json'))
      passages.push({ text: text.match(/.*(addopts|node-options).*/)?.[0] ?? '', dir, shell: false });
    const { scripts = {}, jest, mocha } = orNull(() => JSON.parse(text)) ?? {};
    passages.push({ text: JSON.stringify([jest, mocha]), dir, shell: false });
    for (const [name, script] of Object.entries(scripts ?? {}))
      targets.add({ name, text: String(script), dir, shell: true });
  }

  // The list grows as it is read.
  for (const passage of passages) {
    for (const [program, files] of RECIPES.filter(() => passage.shell))
      if (program.test(passage.text))
        for (const path of nearby.filter((each) => files.test(basename(each)))) await take(path);
    for (const path of namedIn(passage, paths)) await take(path, passage.dir);
    const said = passages.flatMap(({ text, shell }) => (shell ? text : [])).join('\n');
    for (const target of targets) if (asksFor(said, target.name) && targets.delete(target)) passages.push(target);
  }
  return harness;
}

/** A Makefile's rules. What stands between them, and its first rule, have no name and always count. */
function rulesOf(text: string, dir: string): Target[] {
  const blocks = text.split(/\n(?=\S)/).filter((block) => !/^(#|\.PHONY)/.test(block));
  const names = blocks.map((block) => block.match(/^([\w./-]+)[^:=\n]*:(?!=)/)?.[1] ?? '');
  const first = names.findIndex(Boolean);
  return blocks.map((block, at) => ({ name: at === first ? '' : (names[at] ?? ''), text: block, dir, shell: true }));
}

/** npm also runs `pretest` for `test`, and tools take `test:*` for `test:unit`. */
function asksFor(said: string, name: string): boolean {
  const forms = [name, name.replace(/^(pre|post)/, ''), name.replace(/:.*/, ':*')].map(escapeRegExp);
  return name === '' || new RegExp(`(^|[\\s"']|npm:)(${forms.join('|')})($|[\\s"';&|)])`).test(said);
}

/** The files that a passage runs or loads. The code under test is often named too, and must not be among them. */
function namedIn({ text, dir, shell }: Passage, paths: ReadonlySet<string>): string[] {
  const dirs = [dir, ...[...text.matchAll(/\bcd +([\w./-]+)/g)].map(([, to = '']) => join(dir, to))];
  return [...text.matchAll(PATH)].flatMap(({ 0: word, index }) => {
    // A path may follow a variable, as in `$ROOT/run.sh` or `<rootDir>/setup.js`, and Python writes its modules with dots.
    const forms = [word, text[index - 1] === '$' ? word.replace(/^\w+\//, '') : word.replaceAll('.', '/')];
    const candidates = dirs.flatMap((from) => forms.flatMap((form) => ENDINGS.map((end) => join(from, form + end))));
    const path = candidates.find((each) => paths.has(each));
    if (path === undefined) return [];
    const before = text.slice(Math.max(0, index - 300), index).replace(/("?\$[({][^)}]*[)}]"?\/|\$)$/, '');
    const exact = path.endsWith(basename(word));
    if (LOADED.test(before) || (exact && TELLING_NAME.test(basename(path)) && !isAmongSource(path))) return [path];
    if (isAmongSource(path) || PRODUCT_NAME.test(basename(path))) return [];
    if (!shell) return IMPORTED.test(before) && /config|plugin|setup/i.test(path) ? [path] : [];
    return exact && RUN.test(before) && !EXAMINED.test(text.slice(index)) ? [path] : [];
  });
}
