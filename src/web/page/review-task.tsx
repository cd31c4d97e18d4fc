import type { VNode } from 'preact';
import type { FileDiff } from '../../reports/review/diff.ts';
import type { Evidence } from '../../reports/review/evidence.ts';
import type { ReviewedTask } from '../../reports/review/read.ts';
import type { Risk } from '../../reports/review/risks.ts';
import { claimantOf, costOf, lookOfLine, termsOf, toneOfDiffLine } from '../../reports/review/words.ts';
import { Pill } from './parts.tsx';
import './review-task.css';

/** A file with more lines than this starts folded. */
const OPEN_LINES = 150;

export function RiskPill({ kind }: Pick<Risk, 'kind'>): VNode {
  const mild = ['no test added', 'redone', 'deletes files', 'large', 'unfinished'].includes(kind);
  return <Pill tone={mild ? 'idle' : 'blocked'}>{kind}</Pill>;
}

export function Stat({ insertions, deletions }: Pick<FileDiff, 'insertions' | 'deletions'>): VNode {
  return (
    <span class="stat">
      <span class="tone-done">+{insertions}</span> <span class="tone-trouble">−{deletions}</span>
    </span>
  );
}

/** One task: why it is risky, what was asked, what its worker claims, what the gates found, and its diff. */
export function TaskReview({ task }: { task: ReviewedTask }): VNode {
  const { id, title, status, description, reason, risks, claim, evidence, diff } = task;
  const { word, tone } = lookOfLine(task);
  const asked = [description, ...termsOf(task)].filter(Boolean).join('\n');
  return (
    <>
      <div>
        <h3>{title}</h3>
        <p class="muted cost">
          <Pill tone={tone}>{word}</Pill> {[id, ...costOf(task)].join(' · ')}
        </p>
      </div>
      {reason && status !== 'done' && !risks.some(({ why }) => why === reason) && <p class="said">{reason}</p>}
      {risks.length > 0 && (
        <ul class="risks" aria-label="Risks">
          {risks.map(({ kind, why }) => (
            <li key={kind}>
              <b>{kind}</b> {withCode(why)}
            </li>
          ))}
        </ul>
      )}
      {asked && (
        <section>
          <h4>Asked</h4>
          <p class="asked">{asked}</p>
        </section>
      )}
      {claim && (
        <section>
          <h4>{claimantOf(claim)}</h4>
          <blockquote>{claim.text}</blockquote>
        </section>
      )}
      {evidence.length > 0 && (
        <section>
          <h4>The gates found</h4>
          <ul class="evidence">{evidence.map(Found)}</ul>
        </section>
      )}
      {(diff.files.length > 0 || diff.cut) && (
        <section class="files">
          <h4>Diff</h4>
          {diff.cut && <p class="cut">{diff.cut}</p>}
          {diff.files.map(File)}
        </section>
      )}
    </>
  );
}

function withCode(text: string): (VNode | string)[] {
  return text.split('`').map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part));
}

function Found({ passed, text, output }: Evidence): VNode {
  return (
    <li class={`tone-${passed === null ? 'idle' : passed ? 'done' : 'trouble'}`}>
      {withCode(text)}
      {output && (
        <details>
          <summary>Its output</summary>
          <pre class="question">{output}</pre>
        </details>
      )}
    </li>
  );
}

function File({ path, patch, notes, ...stat }: FileDiff): VNode {
  const lines = patch === '' ? [] : patch.split('\n');
  return (
    <details class="file" open={lines.length <= OPEN_LINES}>
      <summary>
        <code>{path}</code>
        <small>{notes.join(' · ')}</small>
        {stat.insertions + stat.deletions > 0 && <Stat {...stat} />}
      </summary>
      {lines.length > 0 && (
        <pre>
          {lines.map((line, row) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a line of a diff has no identity but its place
            <span key={row} class={`tone-${toneOfDiffLine(line)}`}>
              {line}
            </span>
          ))}
        </pre>
      )}
    </details>
  );
}
