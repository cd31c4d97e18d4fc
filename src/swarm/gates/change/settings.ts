import type { Team } from '../../../store/schema.ts';
import { tryGit } from '../../../system/git.ts';
import type { ChangedFile } from './own-work.ts';

// Which of a task's files lower or move a bar that the tests do not measure: CI, hooks, lint, types and coverage.

const FOLDERS =
  /(^|\/)(\.github\/(workflows|actions)|\.(buildkite|ci|circleci|forgejo|gitea|githooks|gitlab|hooks|husky|lefthook|woodpecker))\//;
const NAMES = [
  String.raw`\.(gitlab-ci|travis|drone|woodpecker|cirrus)\..*|(azure|bitbucket)-pipelines.*|\.?appveyor\.yml|Jenkinsfile.*|CODEOWNERS`,
  String.raw`\.pre-commit-.*|\.?lefthook.*\.\w+|\.(husky|lintstaged)rc.*|\.overcommit\.yml|\.?simple-git-hooks\..*`,
  String.raw`\.\w*lint\w*(rc|ignore)(\..*)?|\.\w*lint[\w-]*\.(ya?ml|jsonc?|toml)|[\w-]*lint[\w-]*\.config\.\w+|tslint\.json|(biome|knip)\.jsonc?`,
  String.raw`\.prettier(rc.*|ignore)|prettier\.config\..*|\.?(ruff|clippy|rustfmt|deny)\.toml|\.flake8|pylintrc|\.golangci\..*|staticcheck\.conf`,
  String.raw`\.rubocop.*|\.clang-tidy|\.shellcheckrc|(phpstan|psalm|phpcs)\..*|checkstyle.*\.xml|detekt\.ya?ml|sonar-project\.properties`,
  String.raw`[jt]sconfig.*\.json|\.flowconfig|\.?mypy\.ini|pyrightconfig\.json`,
  String.raw`\.coveragerc|\.?codecov\.ya?ml|\.coveralls\.yml|\.(nyc|c8)rc.*|nyc\.config\..*|\.?tarpaulin\.toml|\.simplecov|\.testcoverage\.ya?ml`,
];
const WHOLE_FILE = new RegExp(`(^|/)(${NAMES.join('|')})$`);
/** These hold such settings among others. */
const MIXED_FILE =
  /(^|\/)(package\.json|deno\.jsonc?|pyproject\.toml|setup\.cfg|(tox|pytest)\.ini|Cargo\.toml|\.cargo\/config\.toml|(jest|vitest|vite)\.config\.\w+|Makefile|[jJ]ustfile|noxfile\.py)$/;
const TOPIC =
  /lint|coverage|\bcov\b|threshold|type-?check|\b(tsc|nyc|c8|husky|prettier|biome|ruff|flake8|mypy|pyright|black|isort|clippy|vet|rustflags|compilerOptions)\b|git-hooks|pre-?(commit|push)/i;
/** `"eslint": "^9"` or `"mypy>=1",` installs a tool, and sets nothing. */
const DEPENDENCY = /^\s*("[^"]+": "([\^~>=]*\d|workspace:|latest|\*)|"?[\w[\].-]+ ?([<>~=]=|",?\s*$))/;

export async function changedSettings({ repo }: Team, files: readonly ChangedFile[]): Promise<string[]> {
  const read = async (side: string): Promise<string> =>
    settingsIn((await tryGit(repo, ['cat-file', 'blob', side.slice(side.indexOf(' ') + 1)])).stdout);
  const found: string[] = [];
  for (const { path, before, after } of files.filter((file) => !/(^|\/)(node_modules|vendor)\//.test(file.path))) {
    if (FOLDERS.test(path) || WHOLE_FILE.test(path)) found.push(path);
    else if (MIXED_FILE.test(path) && (await read(before)) !== (await read(after))) found.push(path);
  }
  return found;
}

/** The lines that name such a tool, with what is indented under them or stands in their `[section]`. */
function settingsIn(text: string): string {
  let [inSection, indent] = [false, Number.POSITIVE_INFINITY];
  const kept = text.split('\n').filter((line) => {
    if (line.trim() === '') return false;
    if (/^\[.*\]\s*$/.test(line)) inSection = TOPIC.test(line);
    if (inSection || line.search(/\S/) > indent) return true;
    const named = TOPIC.test(line) && !DEPENDENCY.test(line);
    indent = named ? line.search(/\S/) : Number.POSITIVE_INFINITY;
    return named;
  });
  return kept.join('').replace(/[\s,]/g, '');
}
