import { allowedCommands } from '../../agents/launch/permissions.ts';
import type { Allowing } from '../../providers/provider.ts';
import type { AgentSpec, JournalEntry } from '../../store/schema.ts';
import { shellQuote } from '../../system/shell.ts';
import { oneLine } from '../../system/text.ts';

/** A permission that drover refused because nobody was there to give it. It is kept in the journal. */
interface Refusal {
  /** The command, or else the dialog's words. */
  asked: string;
  /** The values of `--allow` that would permit it; empty when none is known to. */
  allow: string[];
  /** The same for a person to read, or why `--allow` does not help. */
  remedy: string;
}

/** One refusal, however often it was made. */
export interface RefusalSummary extends Refusal {
  team: string | null;
  agents: string[];
  times: number;
}

/** A command's description or a warning about it. A command does not start with a capitalized word and a space. */
const PROSE = /^\p{Lu}\p{Ll}+(?:[ :]|$)/u;
/** What `--allow` takes for a word. */
const PLAIN_WORD = /^[\p{L}\p{N}_./@%+=:-]+$/u;
/** Programs ask about a heredoc, a substitution, a subshell or a redirection to a file, whatever is allowed. */
const BEYOND_PREFIXES = /[<>`(]/;
/** Enough for `npm run build`, and so that `rm -rf build` does not become `rm`. */
const PREFIX_WORDS = 3;

/** Describes a permission dialog's text. */
export function refusalOf(spec: AgentSpec, text: string, allowing: Allowing | undefined): Refusal {
  const found = allowing?.command.exec(text)?.[1] ?? '';
  const command = withoutProse(found.split('\n')).join(' ');
  const asked = oneLine(command || text, 300);
  if (spec.permissions !== 'ask' && spec.permissions !== 'edits') {
    const remedy = `No --allow helps under --permissions ${spec.permissions}: the program asked because of its own settings or safety checks.`;
    return { asked, allow: [], remedy };
  }
  const missing = allowing?.alwaysAsks?.test(found) ? [] : missingPrefixes(command, allowedCommands(spec));
  const allow = [...new Set(missing.map((prefix) => allowing?.compared?.exec(prefix)?.[0] ?? prefix))];
  const remedy =
    allow.length > 0
      ? `To permit it: ${allow.map((prefix) => `--allow ${shellQuote(prefix)}`).join(' ')}`
      : "No --allow is known to permit it. That takes another --permissions level, or a change to the program's own settings.";
  return { asked, allow, remedy };
}

/** A description may come before the command, and the program's reasons for asking after it. */
function withoutProse(lines: readonly string[]): string[] {
  const start = lines.findIndex((line) => !PROSE.test(line));
  const end = lines.findIndex((line, index) => index > start && PROSE.test(line));
  return start < 0 ? [] : lines.slice(start, end < 0 ? undefined : end);
}

/** The start of each command in a shell line that is not allowed yet. None, if prefixes would not cover all of it. */
function missingPrefixes(line: string, allowed: readonly string[]): string[] {
  // Quoted text is no command, unless it holds a substitution.
  const bare = line.replace(/'[^']*'|"(?:[^"\\`$]|\\.|\$(?!\())*"/g, '""').replace(/\d?>(?:&\d| ?\/dev\/null)/g, '');
  if (BEYOND_PREFIXES.test(bare)) return [];
  const prefixes = bare
    .split(/[;&|]+/)
    .map((command) => oneLine(command))
    .filter((command) => command !== '' && !allowed.some((prefix) => `${command} `.startsWith(`${prefix} `)))
    .map((command) => {
      const words = command.split(' ').slice(0, PREFIX_WORDS);
      const odd = words.findIndex((word) => !PLAIN_WORD.test(word));
      return words.slice(0, odd < 0 ? undefined : odd).join(' ');
    });
  const usable = prefixes.every((prefix) => /^(?!(?:for|while|until|if|case)\b|\w+=)[\p{L}\p{N}_./@]/u.test(prefix));
  return usable ? prefixes : [];
}

/** The refusals among these entries, each once, in the order that they were first made. */
export function listRefusals(journal: readonly JournalEntry[]): RefusalSummary[] {
  const found = new Map<string, RefusalSummary>();
  for (const { event, team, agent, detail } of journal) {
    if (event !== 'refused' || !detail?.refusal) continue;
    const refusal = detail.refusal as Refusal;
    const key = JSON.stringify([team, refusal.asked, refusal.remedy]);
    const summary = found.get(key) ?? { ...refusal, team, agents: [], times: 0 };
    summary.times++;
    if (agent !== null && !summary.agents.includes(agent)) summary.agents.push(agent);
    found.set(key, summary);
  }
  return [...found.values()];
}
