import type { LiveEvidence } from '../../../agents/observe/evidence.ts';
import type { Agent } from '../../../store/schema.ts';
import type { Planner } from '../planner.ts';

/** What a living agent's own records add to its row. */
export function noteRecords(plan: Planner, { records }: LiveEvidence): Partial<Agent> {
  const { agent } = plan;
  const { conversation, version } = records;
  const changes: Partial<Agent> = {};
  if (!agent.proven && plan.verdict.state !== 'starting' && plan.verdict.state !== 'unknown') changes.proven = true;
  if (conversation && conversation !== agent.conversation) {
    changes.conversation = conversation;
    // The first prompt belonged to the conversation that was left, and must not start the new one after a crash.
    if (agent.conversation !== null) changes.spec = { ...agent.spec, prompt: null };
  }
  if (version && version !== agent.version) {
    changes.version = version;
    if (agent.version !== null && !plan.peers.some((peer) => peer.version === version)) {
      const text = `its program changed from version ${agent.version} to ${version}`;
      plan.journal('version', `${text}\nCheck that drover still reads it: drover drill ${agent.provider}`);
    }
  }
  return changes;
}
