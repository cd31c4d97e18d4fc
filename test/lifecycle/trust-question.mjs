// Draws Claude Code's trust question with the choices in the order of its arguments, the first one selected.
const labels = process.argv.slice(2);
let selected = 0;
const paint = (...lines) => process.stdout.write(`\x1b[2J\x1b[H${lines.join('\r\n')}`);
const ask = () => {
  const choices = labels.map((label, index) => ` ${index === selected ? '❯' : ' '} ${label}`);
  paint(
    '─'.repeat(80),
    ' Trust this folder?',
    '',
    ` ${process.cwd()}`,
    '',
    ...choices,
    '',
    ' enter to confirm · esc to cancel',
  );
};
process.stdin.setRawMode(true).on('data', (bytes) => {
  const key = String(bytes);
  if (key === '\r')
    return paint(`● chose ${labels[selected]}`, '', '─'.repeat(80), '❯ ', '─'.repeat(80), '  ? for shortcuts');
  selected = key === '\x1b[B' ? 1 : key === '\x1b[A' ? 0 : selected;
  ask();
});
ask();
