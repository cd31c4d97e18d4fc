import { commonDialog } from './common-dialogs.ts';
import { ANY_DIALOG, BLANK } from './common-rules.ts';
import { NO_PARTS } from './layout.ts';
import { lastRows } from './rows.ts';
import type { ScreenReader } from './rules.ts';

/** For any program. One frame cannot show that it is busy: the caller has to watch for change, and for a shell. */
export const genericScreen: ScreenReader = {
  layout: (rows) => ({
    ...NO_PARTS,
    transcript: rows,
    entry: lastRows(rows, 3),
    status: lastRows(rows, 3),
    dialog: commonDialog(rows)?.dialog ?? null,
  }),
  composerless: true,
  background: [],
  rules: [BLANK, ANY_DIALOG, { name: 'no-dialog', state: 'idle', region: 'status' }],
};
