// Draws Claude Code's composer and keeps no records. It appends each message to the file that $HEARD names.
// It shows a message for a moment, or not at all if that holds UNSHOWN. It is logged out while $HEARD.out exists.
import { appendFileSync, existsSync } from 'node:fs';

const rule = '─'.repeat(80);
const wrap = (text) => text.replace(/.{76}/g, '$&\r\n  ');
let [above, composer] = ['', ''];
const paint = () =>
  process.stdout.write(
    `\x1b[H\x1b[J\x1b[3J${[above, '', rule, `❯ ${wrap(composer)}`, rule, '  ? for shortcuts'].join('\r\n')}`,
  );
const show = (text) => {
  above = text;
  paint();
};
process.stdin.setRawMode(true).on('data', (bytes) => {
  if (String(bytes) !== '\r') {
    composer += bytes;
    return paint();
  }
  const message = composer;
  composer = '';
  appendFileSync(process.env.HEARD, `${message}\n`);
  if (existsSync(`${process.env.HEARD}.out`))
    return show(`❯ ${wrap(message)}\r\n  ⎿ \u00a0Login expired · Please run /login`);
  show(message.includes('UNSHOWN') ? '● Done.' : `❯ ${wrap(message)}`);
  setTimeout(show, 1800, '● Done.');
});
paint();
