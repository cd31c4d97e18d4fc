import type { LiveEvidence } from '../../../agents/observe/verdict.ts';
import { isWorker } from '../../../swarm/workspace/layout.ts';
import { oneLine } from '../../../system/text.ts';
import type { Planner } from '../planner.ts';

// The last two steps against any problem. `problem` completes a sentence that starts with the agent's name.

/** Asks the leader to step in, quoting what the worker last said. Without a leader to ask, it does nothing. */
export function askLeader(plan: Planner, evidence: LiveEvidence, problem: string): void {
  const { agent, situation } = plan;
  if (!isWorker(agent) || !situation.herd.some(({ team, slot }) => team === agent.team && slot === 0)) return;
  const said = evidence.records.lastMessage ?? evidence.reading.content.split('\n').slice(-6).join('\n');
  const quote = said ? ` Its last words: "${oneLine(said.slice(-800))}"` : '';
  const text = `${agent.name} ${problem}.${quote}\nIf you can help, run: drover send ${agent.name} "your advice"`;
  plan.add({ kind: 'tell-leader', type: 'help', text });
  plan.journal('help', `the leader was told that it ${problem}`);
}

/** drover has done what it can. A person is told, and a task goes to another worker, or a review gets a fresh try. */
export function raiseIncident(plan: Planner, problem: string): void {
  const { agent, situation } = plan;
  const entry = plan.entry(
    'incident',
    `it ${problem}, and drover has given up on it\nSee it: drover peek ${agent.name}`,
  );
  // A worker that rests between its turns takes the next attempt as well as any, so it needs no person.
  plan.add({ kind: 'journal', entry, once: plan.verdict.state === 'idle' ? problem : undefined });
  if (situation.duty && situation.duty.kind !== 'plan')
    plan.add({ kind: 'take-task', reason: `${agent.name} ${problem}` });
}
