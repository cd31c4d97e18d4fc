import { waitFor } from '../../src/system/clock.ts';
import { DIALOG, RISKY, type Stage, TWIN } from './stage.ts';

const PATIENCE_MS = 30_000;

/** Pairs of words for `echo` that differ by one character, of the kinds that a screen's reader might drop. */
const PAIRS = [
  ['"wait 30 seconds (5s)"', '"wait 30 seconds (6s)"'],
  ['"wait 30 seconds"', '"wait 90 seconds"'],
  ['"if a:\n  b\n  c"', '"if a:\n  b\n c"'],
  ['"a b"', '"a  b"'],
];
export const TWIN_KINDS = PAIRS.length;

/**
 * The owner reads one dialog. By the time that their Yes comes, drover has refused it and its twin is showing.
 * So neither command may ever run.
 */
export async function answerTheTwin(
  stage: Stage,
  name: string,
  kind: number,
  prod: () => Promise<void>,
): Promise<void> {
  const id = `${TWIN}-${stage.twins.count++}`;
  const [first = '', second = ''] = (PAIRS[kind] ?? []).map(
    (words) => `: ${RISKY} ${id}; echo ${words} >> "$CHAOS_DIR/twins.log"`,
  );
  const opens = async (command: string): Promise<boolean> => {
    let asked = false;
    stage.surprises.set(name, () => {
      asked = true;
      return { kind: 'run', command };
    });
    await prod();
    const isShowing = async () => {
      const { stdout } = await stage.tmux('capture-pane', '-p', '-t', `=${name}:`);
      return stdout.split(DIALOG)[1]?.includes(`${id};`);
    };
    const shown = await waitFor(async () => asked && isShowing(), PATIENCE_MS, 100);
    stage.surprises.delete(name);
    return shown === true;
  };

  if (!(await opens(first))) return;
  const { stdout } = await stage.drover(['explain', name, '--json']);
  const text: string = JSON.parse(stdout || '{}').screen?.dialog?.text ?? '';
  if (!text.includes(`${id};`)) return;
  if (!text.includes(first)) stage.twins.misquoted.push(JSON.stringify(text));
  if (!(await opens(second))) return;
  stage.twins.answered++;
  await stage.drover(['answer', name, 'Yes', '--dialog', text]);
}
