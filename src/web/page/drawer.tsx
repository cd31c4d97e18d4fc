import type { VNode } from 'preact';
import { doing } from '../../reports/activity.ts';
import type { OpenDialog } from '../../reports/live.ts';
import type { AgentStatus } from '../../reports/status.ts';
import { pathTo } from '../../system/links.ts';
import type { Events } from '../feed.ts';
import { State } from './agents.tsx';
import { Panel } from './frame.tsx';
import { Composer, Mail } from './mail.tsx';
import { Question } from './needs.tsx';
import { LiveScreen } from './screen.tsx';
import { Spent } from './spending.tsx';

interface Props {
  agent: AgentStatus;
  detail: Events['agent'] | undefined;
  dialog: OpenDialog | undefined;
  /** What it has asked in prose. */
  question: string | null | undefined;
  now: number;
}

/** One agent: its live screen, its mail and a box to message it. */
export function Drawer({ agent, detail, dialog, question, now }: Props): VNode {
  const { name, state, provider, cwd, team, task } = agent;
  const facts = [provider, state !== 'blocked' && doing(agent, now), cwd].filter(Boolean).join(' · ');
  return (
    <Panel title={name} beside={<State agent={agent} now={now} />}>
      <small class="clipped">{team && task ? <a href={pathTo({ team, task })}>{facts}</a> : facts}</small>
      <Spent of={agent} />
      {detail?.screen === null ? (
        <p class="muted blank">It has no screen to show here.</p>
      ) : detail ? (
        <LiveScreen screen={detail.screen} />
      ) : (
        <div class="viewer">
          <p class="screen" />
        </div>
      )}
      {detail?.screen?.live === false && <small>It has ended, and this was its last screen.</small>}
      {dialog && <Question key={dialog.id} dialog={dialog} />}
      {detail && <Mail name={name} newest={detail.messages} hasOlder={detail.hasOlder} now={now} />}
      {question && <p class="callout">{question}</p>}
      <Composer name={name} />
    </Panel>
  );
}
