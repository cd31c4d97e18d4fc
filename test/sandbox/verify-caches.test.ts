import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { getTeam } from '../../src/store/teams.ts';
import { verifyCommit } from '../../src/swarm/gates/runs/verify.ts';
import { openLab } from '../support/lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test("every run has the caches that the base's run filled, and nothing that a task's run wrote to them", async () => {
  const lab = await openLab();
  const { ctx, commit } = await storeTeam(lab, {
    workers: 0,
    member: defaultSpec(lab.repo, { permissions: 'sandbox' }),
  });
  const team = await getTeam(lab.db, 't');
  const note = async (at, word) => {
    const command = `mkdir -p "$CARGO_HOME" && cd "$CARGO_HOME" && echo ${word} >> notes && echo $(cat notes)`;
    return (await verifyCommit(ctx, team, at, 'task', { command })).output;
  };
  expect(await note(team.baseCommit, 'base')).toBe('base');
  expect(await note(commit(0, { a: '' }), 'a')).toBe('base a');
  expect(await note(commit(0, { b: '' }), 'b')).toBe('base b');
});
