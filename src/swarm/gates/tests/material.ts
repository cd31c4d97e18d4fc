// Which files belong to the tests, as far as their paths say.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

/** Tests by the names that runners look for. */
const TEST_FILE = anyOf(
  /[._-](test|spec)s?(-d)?\.\w+$/,
  /(^|\/)(test[_-][^/]*\.(py|[cm]?[jt]sx?|sh|rb|c|cc|cpp)|tests?\.\w+)$/,
  /[a-z0-9](Tests?|IT)\.(java|kt|cs|php|swift|scala)$/,
);

/** What tests use, by its name: snapshots, golden files and helpers. */
const SUPPORT_FILE = anyOf(
  /\.(snap|snapshot|ambr|golden|expected|approved|mock|fixture)s?(\.\w+)?$/,
  /(^|\/)(expected|golden)([._-][^/]*)?$/,
  /(^|[/._-])(test(ing)?[._-]?([uU]til|[hH]elper|[sS]etup|[sS]upport|[dD]ata|[cC]ase)s?|setup[._-]?[tT]ests?)[/.]/,
);

const TEST_FOLDER = /(^|\/)(__(tests?|mocks|snapshots|fixtures)__|([\w.-]+[._-])?[tT]ests?|test_?suites?|e2e)\//;
/** Among a project's source, these may be part of what it makes. */
const LIKELY_TEST_FOLDER = /(^|\/)(specs?|fixtures?|mocks|snapshots|goldens?|expected|testing)\//;
const SOURCE_FOLDER = /(^|\/)(src|lib|app|pkg|internal)\//;

/** What a runner, a transpiler or an interpreter loads without being told to. */
const CONFIG = anyOf(
  /(^|\/)(jest|vitest|vite|babel|ava|karma|playwright|node)[.-]([\w.-]+\.)?(config|conf|setup|workspace|projects|preset)\.[\w.]+$/,
  /(^|\/)\.(babelrc|swcrc|mocharc|taprc|rspec|env\.test)(\.[\w.]+)?$/,
  /(^|\/)(conftest|sitecustomize|usercustomize|noxfile|_?pytest|unittest)(\.py|\/__(init|main)__\.py)$/,
  /(^|\/)(\.?pytest\.(ini|toml)|[^/]+\.pth|[^/]+-info\/entry_points\.txt)$/,
  /(^|\/)(\.cargo\/config(\.toml)?|nextest\.toml|bunfig\.toml|phpunit\.xml(\.dist)?|node_modules\/\.bin\/[^/]+)$/,
);

export function isTestFile(path: string): boolean {
  return TEST_FILE.test(path);
}

export function isRunnerConfig(path: string): boolean {
  return CONFIG.test(path);
}

/** Whether it is a test, or one of their helpers, fixtures, mocks or snapshots. */
export function isMaterial(path: string): boolean {
  return isTestFile(path) || SUPPORT_FILE.test(path) || isInTestFolder(path);
}

export function isInTestFolder(path: string): boolean {
  return TEST_FOLDER.test(path) || (LIKELY_TEST_FOLDER.test(path) && !isAmongSource(path));
}

export function isAmongSource(path: string): boolean {
  return SOURCE_FOLDER.test(path);
}

export function isCode(path: string): boolean {
  return /\.([cm]?[jt]sx?|vue|svelte|py|go|rs|rb|java|kt|cs|php|exs?|swift|c|cc|cpp|h|sh)$/.test(path);
}
