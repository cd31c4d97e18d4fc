import { expect, test } from 'vitest';
import { findInterventions } from '../../src/reports/interventions.ts';
import { Life } from '../../src/reports/lives.ts';
import { record } from '../../src/store/journal.ts';
import { addUsage } from '../../src/store/usage.ts';
import { renderPullRequest } from '../../src/swarm/finish/report-markdown.ts';
import { handIn } from '../support/hand-in.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { request, UNCOUNTED } from '../support/spent.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

const NOISY = 'echo "FAIL: 2 is not 3"; seq 1000; exit 1';

test.each([2, 40])(
  'a quiet night of %i tasks opens with the verdict, names its time zone and fits a screen',
  async (count) => {
    const lab = await openQuickLab();
    const team = await storeTeam(lab, { workers: 1 });
    const commit = await team.accept('0', 1, { a: 'a\n' });
    for (let id = 0; id < count; id++) {
      if (id > 0)
        await team.task(`${id}`, {
          status: 'done',
          assignee: 't-agent-1',
          commit,
          commits: [commit],
          summary: 'word '.repeat(50),
        });
      const ended = { phase: 'ended', outcome: 'done', startedAt: Date.now() - 60_000, endedAt: Date.now() } as const;
      await lab.db
        .insertInto('attempts')
        .values({ team: 't', task: `${id}`, agent: 't-agent-1', rejections: 0, excusedMs: 0, ...ended })
        .execute();
    }
    await addUsage(lab.db, [
      request('t-agent-1', { team: 't', task: '0' }),
      request('t-agent-1', { team: 't', task: '1', cost: null }),
      request('t-leader', { team: 't', ...UNCOUNTED }),
    ]);
    const answer = { event: 'answer', text: 'a person chose "Yes"' } as const;
    await record(lab.db, { host: lab.home.host, agent: 't-agent-1', team: 't' }, answer);
    const inTokyo = async (...args) => (await lab.apart.drover(args, { env: { TZ: 'Asia/Tokyo' } })).stdout.trimEnd();
    await inTokyo('swarm', 'finalize', 't');
    const [text, finalized] = [await inTokyo('report'), team.read('shared/finalize-report.md')];
    expect(text).toMatch(/^Team t is ready for review\.\n/);
    expect(text.split('\n').length).toBeLessThanOrEqual(24);
    expect(finalized).toMatch(/^# Team t: Ready for review\n/);
    if (count === 2) expect(finalized.trimEnd().split('\n').length).toBeLessThanOrEqual(24);
    for (const each of [text, finalized]) {
      expect(each).toContain('Asia/Tokyo (UTC+09:00)');
      expect(each).toContain('Used at least 2M tokens, at least $1.00. That is partial');
      expect(each).not.toMatch(/intervention|chose/i);
    }
    const report = JSON.parse(team.read('shared/finalize-report.json'));
    expect(report.spend).toMatchObject({ tokens: 2_000_000, cost: 1, uncounted: ['t-leader'] });
    expect(finalized).toContain('1M tokens, about $1.00');
    expect(renderPullRequest(report)).not.toMatch(/tokens|\$/);
    expect((await lab.ok('report', '--full')).match(/Write a/g)).toHaveLength(count);
    expect(await lab.ok('report', '--format', 'markdown')).toMatch(/^# Team t is ready for review/);
    expect(await lab.ok('report', '--format', 'html')).toMatch(/<main.*?<h1[^>]*>Team t is ready for review/s);
    lab.git('merge', '--quiet', commit);
    expect(await lab.ok('report')).toMatch(/^Nothing is waiting for you\.\n\d+ tasks? finished.*t \(merged\): /s);
  },
);

test("a person's answer is no intervention, and drover gets no credit for what follows it", () => {
  const entries = [
    { at: 0, agent: 'a', event: 'answer', text: 'drover chose "Wait"' },
    { at: 1000, agent: 'a', event: 'answer', text: 'a person chose "Yes"' },
    { at: 9000, agent: 'b', event: 'restore', text: 'restored by user' },
  ];
  const life = new Life('h', null);
  life.note(2000, 'working');
  expect(findInterventions(entries, new Map([['a', life]]), 10_000)).toMatchObject([
    { text: 'drover chose "Wait"', outcome: 'failed' },
  ]);
});

test('the tasks that a shutdown left are named, with the output that one was sent back for', async () => {
  const lab = await openQuickLab();
  const verifyCommand = `test ! -f bad || { ${NOISY}; }`;
  const team = await stepTeam(lab, ['parser', 'printer'], { workers: 1, verify: 'each', verifyCommand });
  await team.begin();
  team.commit(1, { bad: 'x\n' });
  await handIn(lab, 'parser');
  await team.stop();
  await lab.ok('swarm', 'shutdown', 't', '--force');
  const night = await lab.json('report');
  expect(night.verdict).toBe('Team t was shut down with 2 tasks unfinished.');
  expect(night.needs).toMatchObject([{ kind: 'unfinished', detail: 'parser, printer' }]);
  expect(await lab.ok('status')).toMatch(/shut down with 2 tasks unfinished.*drover swarm resume t/s);
  expect(night.sentBack).toMatchObject([{ team: 't', task: 'parser', agent: 't-agent-1', gate: 'tests' }]);
  expect(await lab.ok('report')).toMatch(/Sent back\n.*t · parser: /);
  for (const format of ['text', 'markdown', 'html'])
    expect(await lab.ok('report', '--format', format)).toMatch(
      /Task parser was last sent back.*FAIL: 2 is not 3\n.*Do parser.*Do printer/s,
    );
  expect((await team.finalize()).failures).toMatchObject([
    { task: 'parser', output: expect.stringContaining('FAIL: 2') },
  ]);
});

test('a shutdown has a report renewed that says the team is at work', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const team = await stepTeam(lab, ['a'], { workers: 1 });
  await team.begin();
  expect((await team.finalize()).summary).toContain('still at work');
  await team.stop();
  await lab.ok('swarm', 'shutdown', 't', '--force');
  await lab.ok('watchdog', 'start');
  await eventually(() => expect(team.read('shared/finalize-report.md')).toContain('drover swarm resume t'));
  expect(team.read('shared/finalize-report.md')).not.toContain('still at work');
});

test('a failure of the result is quoted where it happened, however much was printed after it', async () => {
  const lab = await openQuickLab();
  const team = await storeTeam(lab, { workers: 1, verifyCommand: 'sh check.sh' });
  await team.accept('a', 1, { 'check.sh': NOISY });
  const printed = await lab.ok('swarm', 'finalize', 't');
  for (const text of [printed, team.read('shared/finalize-report.md'), await lab.ok('report')]) {
    expect(text).toContain('FAIL: 2 is not 3');
    expect(text.split('\n').length).toBeLessThan(100);
  }
});
