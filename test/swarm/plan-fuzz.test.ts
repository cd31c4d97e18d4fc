import { expect, test } from 'vitest';
import { parsePlan } from '../../src/swarm/sources/plans/index.ts';
import { findFault } from '../../src/swarm/tasks/graph.ts';
import { DroverError } from '../../src/system/errors.ts';
import { damaged, fuzz, pumped } from '../support/fuzz.ts';

const PLANS = [
  '---\ntitle: x\n---\n# Plan\n\n- [ ] **parser**: Parse it\n  More.\n  - [ ] a step\n- [x] flag: Add it (after: parser, 1)\n',
  '## **Task 1.2:** One *thing*\n\n```sh\n- [ ] not one\n```\n\n> [a](b)\n\n## Task 2 - Two (after: 1.2)\n<!-- c -->\n',
  '```markdown\n1. [ ] `a`: One\n2. [✓] Two（after：a）\n```\n',
  '## Phase 1\n**Tests:**\n- [ ] T001 [P] [US1] a\n- [SKIP] T002 b\n- [ ] T003 c (depends on T001-T002)\n## Order\nT001 → T003; T001 blocks T003\n',
  '- [x] 1. a\n  - [ ] 1.1 b (DEFERRED)\n  - [ ]* 1.2 c\n    - _Requirements: 1.1_\n- [-] **2. d**\n- [ ] 2.1 ~~e~~\n\n## Future (ideas)\n- [ ] f\n',
  '`[~]` = skipped\n## Stage 1: a ✅\n**Status**: Done\n### Success criteria\n- [~] b\n\n| [ ] | c |\n☐ d\n',
];

function expectPlanOrRefusal(text: string) {
  try {
    const { tasks } = parsePlan(text, 'plan.md', text.length % 3 === 0 ? 'written' : undefined);
    expect(findFault(tasks)).toBeNull();
    expect(tasks.filter(({ id, title }) => id === '' || title === '')).toEqual([]);
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    expect(error.message).toMatch(/^plan\.md(, line \d+)?: \S/);
  }
}

test('a damaged plan gives sound tasks, or is refused by name', () => fuzz(damaged(PLANS), 150, expectPlanOrRefusal));

test('no long run of one thing keeps a plan from being read', () => fuzz(pumped(PLANS, 2000), 25, expectPlanOrRefusal));
