// Where a command line holds a password. `-p` and `-u` mean other things to most programs, so each is named.

/** Between two words: spaces, a continued line, or the quotes and comma of a printed list of arguments. */
const GAP = String.raw`(?:["'], ?|(?:[ \t]|\\\r?\n)+)`;
/** A short option's value may be attached to it. */
const THEN = `(?:=|${GAP})?`;
const LONG = `(?:=|${GAP})`;
/** What a command goes on through: a quoted word, a continued line, or any character that ends no command. */
const COMMAND_PART = /"[^"]{0,4000}"|'[^']{0,4000}'|\\\r?\n|[^\n;&|]/y;

/** A secret that a text gives away by its place there. */
export interface Placed {
  value: string;
  start: number;
}

/** A program, the option that takes its password, and what comes before the password in that option's value. */
const TAKERS: [program: string, option: string, lead?: string][] = [
  ['curl', `-[fgiIkLNOsSv]*u${THEN}`, ':'],
  ['curl', `(?:-U${THEN}|--proxy-user${LONG})`, ':'],
  ['curl|etcdctl', `--user${LONG}`, ':'],
  ['https?|xhs?|hey', `(?:-a|--auth)${LONG}`, ':'],
  ['ab', `-A${THEN}`, ':'],
  ['lftp', `-u${THEN}`, ','],
  ['smbclient|rpcclient', `(?:-U${THEN}|--user${LONG})`, '%'],
  // With a space after `-p` these prompt, and the next word is a database.
  [String.raw`(?:mysql|mariadb)[\w-]*|7z[ar]?|(?:un)?rar`, '-p(?!(?:rint0?|rintf|ath|erm|rune)\\b)'],
  // A later `-p` belongs to the command that it runs.
  ['sshpass(?=\\W+(?:v\\W+)?p)', `-p${THEN}`],
  ['(?:redis|valkey|keydb)-(?:cli|benchmark)', `-a${LONG}`],
  [String.raw`(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|acr|oc|cf)\W{1,4}login`, `-p${THEN}`],
  ['mongo(?:sh|dump|restore|export|import|stat|top)?|cqlsh|cypher-shell|twine', `-p${THEN}`],
  ['sqlcmd|bcp|osql|mosquitto_[ps]ub|ipmitool|zip|unzip', `-P${THEN}`],
  ['ldap(?:search|add|modify|delete|passwd|whoami)', `-w${THEN}`],
  ['keytool|jarsigner', `-(?:src)?storepass${GAP}`],
  ['keytool|jarsigner', `-(?:keypass|deststorepass)${GAP}`],
  ['openssl', `(?:-k${GAP}|-pass(?:in|word)?${GAP}["']?pass:)`],
  ['openssl', `-passout${GAP}["']?pass:`],
  [String.raw`htpasswd(?= -\w*b)`, String.raw`-(?=\w*n)\w+ \S+ |-\w+(?: -\w(?: \d+)?){0,9} \S+ \S+ `],
  ['sqlplus|expdp|impdp', String.raw`(?=["']?\w+/)`, '/'],
];

const COMMANDS = TAKERS.map(([program, option, lead]) => ({
  program: new RegExp(String.raw`(?<![\w.-])(?:${program})(?:\.exe)?(?=[\s"'])`, 'g'),
  option: new RegExp(String.raw`(?<=[\s"'])(?:${option})${word(lead)}`, 'd'),
}));

/** Options that say by their name that they take a secret, whatever the program. */
const NAMED = [
  String.raw`--?(?!-?(?:no|ask|skip|with|show|reset)-)(?:[\w.-]{0,60}[pP]ass(?:word|wd|phrase)|-(?:\w+-)?pwd|-(?:db-|require)?pass)${LONG}${word()}`,
  String.raw`--(?:[\w-]{0,60}(?:token|secret)|(?:api|access|secret)-?key)${GAP}(?=\S{8})${word()}`,
  `--(?:creds|credentials|basic-auth)${LONG}${word(':')}`,
  // To a container it is a user and a group.
  `--user(?<!(?:docker|podman|nerdctl|buildah|compose|run|exec)\\b[^;&|]{0,500})${LONG}${word(':')}`,
].map((option) => new RegExp(String.raw`(?<![^\s"'])${option}`, 'dg'));

/** Another option, a pair of ports or ids, or the next word of a sentence or of a program's help. */
const NO_PASSWORD =
  /^(-|\d+:\d+(\/\w+)?$|(an?|and|argument|are|can|flag|for|if|in|instead|is|must|on|option|or|PASS(WORD)?|required|requires|string|TEXT|the|to|was|when|will|with)[.,:]?$)/;

/** The passwords that the commands in this text are given. */
export function passwordsInCommands(text: string): Placed[] {
  const found = NAMED.flatMap((option) => [...text.matchAll(option)].map((match) => lastGroup(match)));
  let ends: Uint32Array | undefined;
  for (const { program, option } of COMMANDS) {
    // How far each command has been searched, by its end. One that names its program many times is still read once.
    const searched = new Map<number, number>();
    for (const command of text.matchAll(program)) {
      ends ??= commandEnds(text);
      const start = command.index + command[0].length;
      const end = ends[start] ?? start;
      if (start < (searched.get(end) ?? 0)) continue;
      const match = option.exec(text.slice(start, end));
      searched.set(end, match ? start + match.index : end);
      if (match) found.push(lastGroup(match, start));
    }
  }
  return found.filter(({ value }) => !NO_PASSWORD.test(value));
}

/** For each place in the text, where a command that goes on from there ends. */
function commandEnds(text: string): Uint32Array {
  const ends = new Uint32Array(text.length + 1);
  for (let at = text.length; at >= 0; at--) {
    COMMAND_PART.lastIndex = at;
    ends[at] = COMMAND_PART.test(text) ? (ends[COMMAND_PART.lastIndex] ?? at) : at;
  }
  return ends;
}

/** A shell word, quoted or not. With `lead`, only what follows a user's name and that mark is captured. */
function word(lead?: string): string {
  const user = lead ? String.raw`(?!\d+:\d+\b)[^\s"'${lead}]{0,200}${lead}` : '';
  const quoted = ['"', "'"].map(
    (quote) => String.raw`(?:\\?${quote}${user}|${user}\\?${quote})(?![,\s])([^${quote}\n]{1,500}?)(?:\\?${quote}|…|$)`,
  );
  return String.raw`(?:${quoted.join('|')}|${user}((?:\\[^\n"]|[^\s"'\x60;&|\\…]){1,500}))`;
}

/** The last group that captured anything, in a match with the `d` flag on a text that begins at `offset`. */
export function lastGroup(match: RegExpExecArray, offset = 0): Placed {
  const group = match.findLastIndex(Boolean);
  return { value: match[group] ?? '', start: offset + (match.indices?.[group]?.[0] ?? 0) };
}
