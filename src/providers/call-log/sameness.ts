import { createHash } from 'node:crypto';
import { plainText } from '../../system/text.ts';
import { isObject } from '../shared/json.ts';

/** Fields that explain a call, or say how long to wait for it, and do not change what it does. */
export const INCIDENTAL_FIELDS =
  'description|justification|explanation|intent|timeout|timeout_ms|yield_time_ms|initial_wait|delay|max_output_tokens|session_id|shellId';
const INCIDENTAL = new RegExp(`^(?:${INCIDENTAL_FIELDS})$`);

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';

/**
 * What differs between two runs of a command that went the same way. Other numbers and ids stay, since they are what
 * tells one item of a batch from the next. Every repeat is bounded, so that no output makes these slow.
 */
const NOISE: readonly RegExp[] = [
  // Dates, times of day, and times since 1970.
  /\b\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[-:_]\d\d(?:[-:_]\d\d)?(?:[.,_]\d{1,9})?)?/g,
  new RegExp(`\\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:${MONTH} {1,2}\\d{1,2}|\\d{1,2} ${MONTH})\\b`, 'g'),
  /(?<![\w:.])\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?![\d:])/g,
  /\b1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?\b/g,
  // Durations and speeds.
  /(?<![\w.])(?:\d{1,9}(?:[.,]\d{1,20})? ?(?:[nµμum]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h|[kMG]i?B\/s|it\/s)(?![a-zA-Z]) ?){1,3}/g,
  /\b(?:duration|elapsed|took|(?:wall_?|run_?)?time|real|user|sys)(?:_?(?:ms|s|seconds))?["':= \t]{1,8}[\d.]{1,30}/gi,
  /\b[\d.:]{1,12}(?:user|system|elapsed)\b/g,
  // Processes, threads, addresses in memory, and ports that the system picks.
  /\b(?:p[pg]?id|tid|process|thread|goroutine|seed)["':=#( ]{1,4}\d{1,20}/gi,
  /\(node:\d{1,9}\)|(?<=\w)\[\d{3,9}\](?=:)|==\d{1,9}==|\(\d{1,9}\)(?= panicked)|\b\d{1,9} (?=Segmentation|Aborted|Killed)/g,
  /\b0x[\da-f]{6,16}\b/gi,
  /(?<=localhost|127\.0\.0\.1|\[::1\]):[3-6]\d{4}\b/g,
  // What the programs, and servers, number their answers with.
  /\b(?:chunk|session|shell|cell|request|trace|agent|with)[-_ ]?id["':= ]{1,4}[\w-]{1,64}/gi,
  /\boriginal[ _]token[ _]count["': ]{1,4}\d{1,9}/gi,
  /\/(?:tool-results|tool-outputs?|tasks|terminal)\/[\w.-]{1,100}\.(?:txt|log|output)|\/tool-output\/\w{1,100}/g,
];

const TEMPORARY =
  /(?:\/var\/folders\/[\w+-]{1,40}\/[\w+-]{1,40}\/T|\/te?mp)\/[\w.+@-]{1,255}((?:\/[\w.+@-]{1,255}){0,30})/g;
/** A name as `mktemp`, `mkdtemp`, pytest or Go make one. */
const MADE_UP =
  /\/(?:\.?tmp[\w.-]{3,}|pytest-\d+|[\w.-]*(?:\d{6}|[\da-f]{12})[\w.-]*|[\w.-]+[-_](?=\w{0,5}[A-Z])\w{6})(?=\/|$)/g;

/** Equal for two calls that do the same and get the same answer. */
export function samenessKey(tool: string, input: unknown, output: string): string {
  return createHash('sha1')
    .update(JSON.stringify([tool, essence(input), steady(output)]))
    .digest('base64');
}

function essence(input: unknown): unknown {
  if (!isObject(input)) return input;
  return Object.keys(input)
    .filter((key) => !INCIDENTAL.test(key) && input[key] !== false && input[key] !== null)
    .sort()
    .map((key) => [key, /^(command|cmd)$/.test(key) ? withoutRemarks(input[key]) : input[key]]);
}

/** Some models think aloud in comments above a command. */
export function withoutRemarks<Command>(command: Command): Command | string {
  return typeof command === 'string' ? command.replace(/^(?:[ \t]*(?:#.*)?\n)+/, '').trim() : command;
}

/** The lines are sorted, since tests that run side by side, and a command's two streams, come in any order. */
function steady(output: string): string[] {
  const said = plainText(output.split('<system-reminder>')[0] || output);
  const placed = said.replace(TEMPORARY, (_, below: string) => `/tmp${below.replace(MADE_UP, '/')}`);
  return NOISE.reduce((text, noise) => text.replace(noise, ''), placed)
    .split('\n')
    .flatMap((line) => line.replace(/[ \t=]+/g, ' ').trim() || [])
    .sort();
}
