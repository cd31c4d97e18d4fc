import { commonDialog } from './common-dialogs.ts';
import { ANY_DIALOG, BLANK, DRAFT, EMPTY_COMPOSER } from './common-rules.ts';
import { type Layout, NO_PARTS, ruledComposer, widthOf } from './layout.ts';
import { readQuestion } from './menu.ts';
import { fromLast, lastMatch, lastParagraph, lastRows, type Row } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';

const ASKING =
  /^\W*(?:Requesting permission for:|Do you trust the contents of this project\?|Do you want to proceed\?)/i;

/** Written from other projects' descriptions and never run against the program, so it is slow to say `idle`. */
export const antigravityScreen: ScreenReader = {
  layout,
  background: [
    { region: 'footer', pattern: /\b[1-9]\d* (?:background )?tasks?\b/i },
    { region: 'status', pattern: /^\W*[1-9]\d* (?:background )?tasks?\b/im },
  ],
  rules: [
    BLANK,
    dialogRule('permission', { region: 'dialog', pattern: /Requesting permission for:|Do you want to proceed\?/i }),
    dialogRule('trust', { region: 'dialog', pattern: /Do you trust the contents of this project\?/ }),
    ANY_DIALOG,
    { name: 'cancel-hint', state: 'working', region: 'footer', pattern: /esc to cancel/i },
    { name: 'spinner', state: 'working', region: 'status', pattern: /^ *[\u2801-\u28ff]+ +\w+ing\b/m },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /!/ },
    DRAFT,
    { name: 'usage-limit', state: 'capped', region: 'entry', pattern: /^⚠\uFE0F? ?Individual quota reached/ },
    { name: 'out-of-credits', state: 'errored', errorKind: 'credit', region: 'footer', pattern: /AI: Out of credits/ },
    { name: 'warning', state: 'unknown', region: 'entry', pattern: /^⚠/ },
    { ...EMPTY_COMPOSER, and: { region: 'footer', pattern: /\? for shortcuts/ } },
  ],
};

function layout(rows: readonly Row[]): Layout {
  const found = ruledComposer(rows, /^[>!](?: |$)/);
  // The composer and its idle footer can stay on screen under a dialog.
  const above = found?.above ?? rows;
  const recent = lastRows(above, 12);
  const asking = recent.findIndex((row) => ASKING.test(row.text));
  const dialog =
    asking < 0
      ? commonDialog(above)?.dialog
      : readQuestion(above.slice(above.indexOf(recent[asking] as Row)), widthOf(rows));
  if (!found || dialog) return { ...NO_PARTS, transcript: above, dialog: dialog ?? null };
  const warning = fromLast(lastParagraph(above), /^ ?⚠/);
  const { composer, footer } = found;
  const entry = warning.length > 0 && lastMatch(warning, /^> /) < 0 ? warning : [];
  return { transcript: above, entry, status: lastRows(above, 3), composer, footer, dialog: null };
}
