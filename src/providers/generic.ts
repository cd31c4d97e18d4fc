import { DroverError } from '../system/errors.ts';
import type { Launch, LaunchRequest, Provider } from './provider.ts';
import { genericScreen } from './screens/generic.ts';

/** Any terminal program. The user gives its whole command, and only its screen says what it is doing. */
export const generic: Provider = {
  name: 'generic',
  title: 'the program',
  program: null,
  testedVersion: null,
  screen: genericScreen,
  launch,
  input: { interrupt: ['C-c'], enterDelayMs: 300, pastePlaceholder: null, trustChoice: null, waitChoice: null },
  dropEnv: [],
  billingEnv: [],
};

async function launch(request: LaunchRequest): Promise<Launch> {
  if (request.args.length === 0) {
    throw new DroverError(
      'usage',
      'the generic provider needs a command to run.',
      'End the command line with it: --provider generic -- COMMAND [ARGS]',
    );
  }
  if (request.model !== null) {
    throw new DroverError(
      'usage',
      'the generic provider cannot choose a model.',
      "Pass the program's own option after --.",
    );
  }
  return {
    args: [...request.args],
    env: {},
    files: {},
    conversation: null,
    resumed: false,
    takesPrompt: false,
    takesRole: false,
  };
}
