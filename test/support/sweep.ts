// Ends the processes of a sandbox whose test was killed, and removes its folder. See sweeper.ts.
import { clearSandbox } from '../../src/testkit/sandbox.ts';

// A demo that runs in it needs a few seconds to clear its own sandbox away.
await clearSandbox(process.argv[2], 5000);
