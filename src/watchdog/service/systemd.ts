import { DroverError } from '../../system/errors.ts';

/** Lines of `Key=value` by section. Values are written as they are, so quote them first. */
export function unitFile(sections: Record<string, readonly string[]>): string {
  const body = Object.entries(sections).map(([name, lines]) => `[${name}]\n${lines.join('\n')}\n`);
  return `# Written by drover.\n${body.join('\n')}`;
}

/** A command that systemd splits back into exactly these words. */
export function execStart([program = '', ...args]: readonly string[]): string {
  if (/["'\\\p{Cc}]/u.test(program)) {
    throw new DroverError(
      'failed',
      `systemd cannot run ${JSON.stringify(program)}: its path has a quote or backslash.`,
    );
  }
  // Variables are expanded in the arguments, and not in the program's path.
  return `ExecStart=${[program, ...args.map((arg) => arg.split('$').join('$$'))].map(quote).join(' ')}`;
}

export function environmentLines(env: Record<string, string>): string[] {
  return Object.entries(env).map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`);
}

/** For a setting that takes the rest of its line as it is, but for `%`. */
export function literal(text: string): string {
  return text.replaceAll('%', '%%').replace(/\p{Cc}|\\$/gu, '?');
}

function quote(word: string): string {
  if (/^[\w@+:,./=-]+$/.test(word)) return word;
  const hex = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const escaped = word.replace(/["\\]/g, '\\$&').replaceAll('%', '%%');
  return `"${escaped.replace(/\p{Cc}/gu, hex)}"`;
}
