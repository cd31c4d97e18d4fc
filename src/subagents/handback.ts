export interface Handback {
  /** `pending`: its words promise more work, and it has not owned up to that with a status line. */
  verdict: 'complete' | 'incomplete' | 'pending';
  /** What is left, in the subagent's own words. */
  remains: string;
}

/** Of a long report, only this much of each end is read. */
const END = 20_000;

/** It starts a line or a sentence. Emphasis, a bullet or an emoji may come before either word. */
const STATUS =
  /(?:^|[.!] )[^\p{L}\p{N}\n"“]{0,40}STATUS[*_`]*:[^\p{L}\p{N}\n]{0,40}(INCOMPLETE|COMPLETE)(?![a-z0-9])[*_` \t]*[—–:.,-]*(.*)$/gimu;
/** A block of code, with a last group if it ends the message, where a model may have put its status line. */
const FENCED = /^[ \t]*(```|~~~).*\n?([\s\S]*?)^[ \t]*\1(?:(\s*)(?![\s\S])|)/gm;

const I_WILL = "(?:I|we)(?:['’]ll| will| shall|['’]m going to| am going to)";
const GO_ON =
  '(?:continue|resume|proceed|carry on|report|follow up|check|get back|come back|circle back|let you know|update you|notify|pick (?:it|this) up|finish|push|commit|verify|re-?run|run|merge|post)';
const ENDS =
  "(?:finish|complete|end|pass|land|return|exit|come|is done|are done|['’]s done|is ready|is green|goes green)";
const AFTER = '(?:once|when|after|as soon as)';

/** Something of its own still runs, or it promises to go on. These count even beside `STATUS: COMPLETE`. */
const STRONG = [
  String.raw`\b(?:is|are|['’]s) still (?:running|going|building|executing|in progress|in flight|under ?way)\b`,
  String.raw`(?:^|\b(?:tests?|builds?|CI|jobs?|suite|checks?|I['’]m|I am) )still (?:running|working on|waiting)\b`,
  String.raw`\b(?:is|are|['’]s) (?:now |currently )?running in the background\b`,
  String.raw`\b${AFTER}\b.{1,80}${ENDS}.{0,60}\b${I_WILL}\b`,
  String.raw`\b(?:${I_WILL}|^will) (?:then |now )?${GO_ON}\b.{0,80}\b${AFTER}\b`,
  String.raw`\b(?:${I_WILL}|^will) (?:report back|get back to you|keep (?:you posted|monitoring|watching)|wait (?:for|until)|be notified)\b`,
].map((source) => new RegExp(source, 'i'));

/** These count only when there is no status line. */
const WEAK = [
  String.raw`(?:^|\b(?:I['’]m|I am|we['’]re|we are|now|still|just|currently) )(?:waiting (?:for|on)|awaiting|monitoring|standing by)\b`,
  String.raw`(?:^|\b(?:is|are|work|still|currently) )in progress\b`,
  String.raw`^(?:(?:now|next|then),? )?(?:let me (?!know)|${I_WILL} (?:now |next )?(?!not\b|leave\b|stop\b|note\b|summari[sz]e\b))`,
].map((source) => new RegExp(source, 'i'));

/** Sentences that deny, make an offer, or wait for the parent, promise nothing. */
const NO_PROMISE =
  /\b(?:nothing|none|no longer|no \w+(?: \w+)?) (?:is |are )?still\b|\b(?:if|unless) (?:you|needed|necessary|wanted|asked)\b|\b(?:for|on|awaiting) your\b/i;
/** What follows one of these is supposed, not stated. What comes before it still counts. */
const SUPPOSING = /\b(?:if|whether|while|unless)\b/i;

/** Reads a subagent's last message. Code and quotations are not its own words. */
export function readHandback(message: string): Handback {
  const ends = message.length > 2 * END ? `${message.slice(0, END)}\n${message.slice(-END)}` : message;
  const prose = ends.replace(FENCED, (_block, _fence, code: string, end?: string) =>
    end !== undefined && code.search(STATUS) === 0 ? code : '',
  );
  const statuses = [...prose.matchAll(STATUS)];
  // A report may give a status for each of its parts, and one that is incomplete is enough.
  const status = statuses.find(([, word]) => word?.toUpperCase() === 'INCOMPLETE');
  if (status) {
    const rest = status[2]?.replace(/[*_`\s]+$/, '').trim() || prose.slice(status.index + status[0].length).trim();
    return { verdict: 'incomplete', remains: rest || 'it did not say what' };
  }
  const sentences = prose
    .replace(/^[ \t]*>.*$|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”/gm, ' ')
    .split(/(?<=[.!?;])\s+|\n+/)
    .map((sentence) => sentence.replace(/^[\s*_#-]+/, '').trim())
    .filter(Boolean);
  // A report may mention any of the weak phrases. Only as its last words do they mean that it stopped half-way.
  const promises = (patterns: RegExp[]) => (sentence: string) =>
    !NO_PROMISE.test(sentence) &&
    patterns.some((pattern) => {
      const match = pattern.exec(sentence);
      return match !== null && !SUPPOSING.test(sentence.slice(0, match.index));
    });
  const found =
    sentences.find(promises(STRONG)) ?? (statuses.length > 0 ? undefined : sentences.slice(-2).find(promises(WEAK)));
  return found ? { verdict: 'pending', remains: found } : { verdict: 'complete', remains: '' };
}
