import { oneLine, plainText } from '../../system/text.ts';

// Finds the questions in what a model has said, and quotes it. All of this is pure.

/** A notification also has to hold the commands that answer it, and a link. */
const MAX_QUOTE = 700;
const MAX_QUESTIONS = 3;

/** What is not the model's own prose: code, quotations, headings, tables and addresses. */
const NOT_PROSE = [
  /^[ \t]*(```|~~~)[\s\S]*?(^[ \t]*\1|(?![\s\S]))/gm,
  /`[^`\n]*`/g,
  /^ {0,3}(>|\||#{1,6} (?!.*\b(you|I)\b)).*/gm,
  /^( {4}|\t)(?![ \t]*([-*•]|\d+[.)]) ).*/gm,
  /(?<=^|[\s(*_])("[^"\n]*"|“[^“”\n]*”)/gm,
  /\b(https?:\/\/|www\.)\S*[^\s?]|\?(?=[\w=&])|(?<= )\?(?= [^\n]* : )/g,
];
/** A line that begins in lower case goes on with a sentence that was wrapped. */
const SENTENCE = /\S(?:[^\n.!?？。]|\n {0,3}(?=\p{Ll})|[.!?](?![*_)]{0,3}(?:\s|$))|\.(?= \p{Ll}))*[.!?？。]*[*_)]*/gu;
const ENDS_ASKING = /(?:[\p{L}\p{N}%)*_'] ?\?[!?]*|[？؟])[*_)]*$/u;
const ADDRESSES = /\b(you|your|(should|shall|can|may|do) (I|we)|want me)\b/i;
/** These openings are rhetorical when the model goes on to answer. */
const RHETORICAL = /^[\W\d]*(why|what|how|so|the|and|but|result)\b/i;
const OPTION = /^\s*\n\s*([-*•]|\(?(\d+|[a-z])[.)]|\**option\b)/i;
const REQUESTS = [
  /\b(let me know|tell me) (whether|which|what|how|where|who|your|if .*\b(me to|I should|to proceed|prefer|rather|instead))\b/is,
  /\bplease (confirm|choose|pick|decide|clarify|specify|provide|advise|approve|tell me)\b/i,
  /\bI(['’]ll)? need (you to|your (decision|approval|confirmation|input|answer|go-ahead|permission))\b/i,
  /\b(waiting (for|on)|awaiting) your\b|\bsay the word\b/i,
];
const PLEASANTRY =
  /^\W*(is there |(do you )?need )?anything else\b|\b(how|what( else)?) (can|may) I (help|assist|do for)\b|\bwhat you think\.|\bhow it goes\b/i;

interface Span {
  start: number;
  end: number;
}

export function asksSomething(said: string): boolean {
  return findQuestions(plainText(said)).length > 0;
}

/** The questions and what follows them, on one line. */
export function questionIn(said: string): string {
  const text = plainText(said).trim();
  return oneLine(excerpts(text, findQuestions(text)) || text, 300);
}

/** All of it, if it is short. Otherwise its questions, with what stands around them, or else its beginning. */
export function quote(said: string): string {
  const text = plainText(said).trim();
  const questions = findQuestions(text);
  if (text.length <= MAX_QUOTE || !questions[0]) return head(text, MAX_QUOTE);
  const asked = excerpts(text, questions);
  return tail(text.slice(0, questions[0].start), MAX_QUOTE - asked.length) + asked;
}

function findQuestions(text: string): Span[] {
  // Each character is replaced by one, so that places stay the same.
  const prose = NOT_PROSE.reduce((rest, each) => rest.replace(each, (found) => found.replace(/[^\n]/g, '_')), text);
  const questions = [...prose.matchAll(SENTENCE)].flatMap(({ 0: sentence, index: start }) => {
    const end = start + sentence.length;
    const after = prose.slice(end, end + 200);
    const answered =
      RHETORICAL.test(sentence) && !ADDRESSES.test(sentence) && /\p{L}/u.test(after) && !OPTION.test(after);
    const ending = sentence.slice(-MAX_QUOTE);
    const asks = ENDS_ASKING.test(ending) ? !answered : REQUESTS.some((each) => each.test(ending));
    return asks && !PLEASANTRY.test(sentence) ? { start, end } : [];
  });
  return questions.slice(-MAX_QUESTIONS);
}

/** Each question, with as much of what follows it as there is room for, since that may be its choices. */
function excerpts(text: string, questions: readonly Span[]): string {
  const room = Math.floor(MAX_QUOTE / questions.length);
  const parts = questions.map(({ start, end }, index) => {
    const asked = tail(text.slice(start, end), room);
    const rest = text.slice(end, questions[index + 1]?.start);
    const shown = head(rest, room - asked.length);
    return `${asked}${shown}${shown === rest ? '' : '\n'}`;
  });
  return parts.join('').trimEnd();
}

function head(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, Math.max(0, most - 1)).replace(/\s+\S{0,30}$|\p{Cs}$/u, '')}…`;
}

function tail(text: string, most: number): string {
  return text.length <= most ? text : `…${text.slice(text.length - most + 1).replace(/^\S{0,30}\s+|^\p{Cs}/u, '')}`;
}
