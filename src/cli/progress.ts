import yoctoSpinner from 'yocto-spinner';
import { span } from '../reports/activity.ts';
import { clip } from '../reports/terminal.ts';
import { oneLine } from '../system/text.ts';

/** While `work` runs, keeps one line on a terminal's stderr that says what it waits for. `doing` is asked each second. */
export async function withProgress<T>(doing: string | (() => Promise<string>), work: Promise<T>): Promise<T> {
  const { stderr, env } = process;
  if (!stderr.isTTY || env.TERM === 'dumb' || 'CI' in env) return work;
  const started = Date.now();
  // The spinner's own handlers would exit. Dying of the signal also ends a verify run, and a script that called drover.
  const spinner = yoctoSpinner({ handleSignals: false });
  const interrupt = (signal: NodeJS.Signals): void => {
    spinner.stop();
    process.kill(process.pid, signal);
  };
  const update = async (): Promise<void> => {
    // Whatever is wrong, `work` will say.
    const text = typeof doing === 'string' ? doing : await doing().catch(() => '');
    const line = `${span(Date.now() - started)}  ${oneLine(text)}`;
    if (spinner.isSpinning) spinner.text = clip(line, (stderr.columns || 80) - 3);
  };
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  spinner.start();
  void update();
  const timer = setInterval(update, 1000);
  return work.finally(() => {
    clearInterval(timer);
    spinner.stop();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  });
}
