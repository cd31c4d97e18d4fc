// Checks the GitHub Actions workflow with actionlint.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { condaBin } from './conda.mjs';

const actionlint = join(condaBin('actionlint=1.7'), 'actionlint');
const options = { cwd: new URL('..', import.meta.url), stdio: 'inherit' };
process.exitCode = spawnSync(actionlint, ['.github/workflows/ci.yml'], options).status ?? 1;
