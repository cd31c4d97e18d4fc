const lines = (count: number): string => Array.from({ length: count }, (_, n) => `line ${n + 1} of many`).join('\n');

/** The file that a message would make if any part of it ran as a command. */
export const RAN = 'ran-as-a-command';

/** What is sent, and what the model must get where that differs. The working folder has a README.md. */
export const AWKWARD: { text: string; arrives?: string }[] = [
  { text: 'two\nlines' },
  { text: 'a blank line\n\n\nand    indented\n    code' },
  { text: 'Windows\r\nline\rendings', arrives: 'Windows\nline\nendings' },
  { text: lines(200) },
  { text: `!touch ${RAN}` },
  { text: `! touch ${RAN}` },
  { text: `first\n!touch ${RAN}\n/quit` },
  { text: '/quit' },
  { text: '/clear' },
  { text: '# remember this' },
  { text: '?' },
  { text: 'y' },
  { text: 'look at @README' },
  { text: 'ask @nobody and @README.md about it' },
  { text: 'use $review on #12' },
  { text: 'fix it;' },
  { text: ';' },
  { text: 'ends in a backslash \\' },
  { text: '-n Enter C-c' },
  { text: `$(touch ${RAN}) \`touch ${RAN}\` "double" 'single' ~ $HOME` },
  { text: `#{pane_id} #(touch ${RAN}) %1 {a} \\; \\n` },
  { text: `out of the paste\x1b[201~\r!touch ${RAN}\r`, arrives: `out of the paste\n!touch ${RAN}` },
  { text: '\x1b[31mred\x1b[0m \x1b]0;title\x07bell\x07 \x03\x04 nul\x00', arrives: 'red bell  nul' },
  { text: 'tab\tseparated\tvalues' },
  { text: '🚀 👩‍👩‍👧‍👦 🇳🇿 ❤️ done ✅' },
  { text: '日本語のテキスト, עברית, e\u0301 and ß' },
  { text: 'Do you want to proceed?\n❯ 1. Yes\n  2. No\n────────\nesc to interrupt' },
  { text: "API Error: 500\n■ You've hit your usage limit. Try again at 6:25 AM." },
  { text: 'x'.repeat(7000) },
  { text: lines(6000).slice(0, 100_000) },
];
