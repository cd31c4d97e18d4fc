import { z } from 'zod';
import { digestOf } from '../../../system/digest.ts';
import { plainText, present } from '../../../system/text.ts';

export const checkRunSchema = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: z.string().nullish(),
  html_url: z.string().nullish(),
  app: z.object({ slug: z.string().nullish() }).nullish(),
  check_suite: z.object({ id: z.number() }).nullish(),
  output: z
    .object({ title: z.string().nullish(), summary: z.string().nullish(), text: z.string().nullish() })
    .nullish(),
});

/** The newest status of one context, which is how services outside GitHub report. */
export const statusSchema = z.object({
  context: z.string(),
  state: z.string(),
  description: z.string().nullish(),
  target_url: z.string().nullish(),
});

export interface FailedCheck {
  /** Made from its name and commit, so that running it again gives no new cause. */
  id: string;
  name: string;
  url: string | null;
  /** What the check itself reported. */
  said: string;
  /** The job of GitHub Actions that has its log. */
  job: number | null;
}

/** A check that was cancelled or skipped, or that waits for someone's permission, says nothing about the code. */
const FAILED = ['failure', 'error', 'timed_out', 'startup_failure'];
const TELLING = /\b(fail(ed|ure|ing)?|panic(ked)?|not ok|traceback|fatal)\b|(error|exception)\b|[✕✗×●]/i;
const KEPT_LINES = { first: 3, telling: 60, last: 60 };
const LINE_LENGTH = 300;

/** The checks whose newest run on `head` has failed, each once. Pure. */
export function failedChecks(
  head: string,
  runs: readonly z.infer<typeof checkRunSchema>[],
  statuses: readonly z.infer<typeof statusSchema>[],
): FailedCheck[] {
  // Two workflows may each have a job of one name.
  const newest = new Map(
    runs.toSorted((a, b) => a.id - b.id).map((run) => [`${run.check_suite?.id} ${run.name}`, run]),
  );
  const failed = [
    ...statuses
      .filter(({ state }) => FAILED.includes(state))
      .map((each) => ({ name: each.context, url: each.target_url ?? null, said: each.description ?? '', job: null })),
    ...[...newest.values()]
      .filter(({ conclusion }) => FAILED.includes(conclusion ?? ''))
      .map(({ id, name, conclusion, html_url: url = null, app, output }) => {
        const said = present([conclusion !== 'failure' && conclusion, output?.title, output?.summary, output?.text]);
        return { name, url, said: said.join('\n'), job: app?.slug === 'github-actions' ? id : null };
      }),
  ];
  const byName = new Map(failed.map((check) => [check.name, check]));
  return [...byName.values()].map((check) => ({ ...check, id: `check-${slugOf(check.name)}-${head.slice(0, 7)}` }));
}

function slugOf(name: string): string {
  const slug = (name.toLowerCase().match(/[a-z\d]+/g) ?? []).join('-').slice(0, 30);
  return slug === name ? slug : present([slug.replace(/-$/, ''), digestOf(name).slice(0, 4)]).join('-');
}

/** The steps of an Actions log that failed, without the times, the set-up and the cleaning up. Pure. */
export function failedSteps(log: string): string {
  const steps = plainText(log)
    .replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm, '')
    .split(/^(?=##\[group\]Run |Post job cleanup\.|Cleaning up orphan)/m);
  const failed = steps.filter((step) => step.includes('##[error]'));
  return (failed.length > 0 ? failed : steps)
    .map((step) => step.replace(/^##\[group\](Run .*\n)[\s\S]*?^##\[endgroup\]\n/m, '$1'))
    .join('')
    .replace(/^##\[(group\]|endgroup\]\n?)/gm, '');
}

/** Of a long output: its start, its first lines about a failure with those around them, and its end. Pure. */
export function usefulPart(output: string): string {
  const lines = plainText(output).trim().split('\n');
  const { first, telling, last } = KEPT_LINES;
  const near = lines.flatMap((line, at) => (TELLING.test(line) ? [at - 1, at, at + 1, at + 2, at + 3] : []));
  const kept = new Set([...new Set(near)].slice(0, telling));
  const isKept = (at: number): boolean => at < first || at >= lines.length - last || kept.has(at);
  return lines
    .flatMap((line, at) => (isKept(at) ? line.slice(0, LINE_LENGTH) : isKept(at - 1) ? '[…]' : []))
    .join('\n');
}
