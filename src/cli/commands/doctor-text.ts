import type { Check } from '../../setup/doctor-programs.ts';
import type { Machine } from '../../setup/rehearsal/bug-report.ts';
import type { Step } from '../../setup/rehearsal/step.ts';
import { oneLine, plural } from '../../system/text.ts';
import { columns } from '../output.ts';

export function checkTable(checks: readonly Check[]): string {
  return columns(
    checks.flatMap(({ status, name, detail, remedy }) => [
      [status, name, oneLine(detail)],
      ...(remedy ? [['', '', remedy]] : []),
    ]),
  );
}

export function machineLine({ drover, node, platform, release, arch, cores, memoryGb, load }: Machine): string {
  return `drover ${drover}, Node ${node}, ${platform} ${release} ${arch}, ${plural(cores, 'core')}, ${memoryGb} GB, load ${load}`;
}

/** Steps are printed as they come, so the widths are fixed. */
export function stepRows(steps: readonly Step[]): string {
  const row = (status: string, name: string, time: string, text: string): string =>
    `${status.padEnd(4)}  ${name.padEnd(17)} ${time.padStart(6)}  ${text}`;
  return joinSkipped(steps)
    .flatMap(({ status, name, seconds, detail, remedy }) => [
      row(status, name, seconds === null ? '' : `${seconds.toFixed(1)}s`, oneLine(detail)),
      ...(remedy ? [row('', '', '', remedy)] : []),
    ])
    .join('\n');
}

/** Steps in a row that did not run for one reason share a line. */
function joinSkipped(steps: readonly Step[]): Step[] {
  const isAlike = (step: Step, other: Step | undefined): boolean =>
    step.status === 'skip' && step.detail === other?.detail;
  return steps.flatMap((step, at) => {
    if (isAlike(step, steps[at - 1])) return [];
    const others = steps.slice(at + 1).filter((other) => isAlike(step, other));
    const names = others.map(({ name }) => name.replace(/.* /, '')).join(', ');
    return others.length > 0 ? { ...step, detail: `${step.detail}; nor ${names}` } : step;
  });
}

/** The evidence of each failure, and then the outcome. */
export function conclusion(checks: readonly Check[], steps: readonly Step[], seconds: number): string {
  const evidence = steps.flatMap(({ name, evidence }) =>
    evidence.map(({ title, text }) => `--- ${name}: ${title}\n${text.replace(/^(?=.)/gm, '    ')}\n`),
  );
  const count = (wanted: Step['status']): number => steps.filter(({ status }) => status === wanted).length;
  const tally = [
    `${plural(count('ok'), 'step')} passed`,
    `${count('fail')} failed`,
    ...(count('warn') > 0 ? [`${count('warn')} gave a warning`] : []),
    ...(count('skip') > 0 ? [`${count('skip')} did not run`] : []),
  ];
  const failures = [...checks, ...steps].filter(({ status }) => status === 'fail').map(({ name }) => name);
  const advice = `Failed: ${failures.join(', ')}. If no remedy above helps, send all of this output as a bug report.`;
  return ['', ...evidence, `${tally.join(', ')}, in ${seconds} s.`, ...(failures.length > 0 ? [advice] : [])].join(
    '\n',
  );
}
