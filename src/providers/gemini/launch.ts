import type { Launch, LaunchRequest } from '../provider.ts';
import { UserArguments } from '../shared/command-line.ts';
import { pickConversation } from '../shared/conversation.ts';
import { plainPrompt, when } from '../shared/launching.ts';
import { withSandbox } from '../shared/program-folder.ts';
import { grammar } from './grammar.ts';
import { policy } from './policy.ts';
import { resumeNote, savedStateOf, transcriptsOf } from './records.ts';
import { ownerTrusts, roleFolder } from './role-folder.ts';
import { confine } from './sandbox.ts';

const APPROVAL_MODES = { ask: 'default', edits: 'auto_edit', sandbox: 'yolo', all: 'yolo' };

export async function launch(request: LaunchRequest): Promise<Launch> {
  const user = UserArguments.of(grammar, request);
  const { pick, conversation, resumed } = await pickConversation(request, user, (id) => savedStateOf(request, id));
  const model = user.replaceModel(request.model);
  const rules = policy(request, user);
  const carried = request.origin !== null && ownerTrusts(request.env, request.origin);
  const trust = request.trust || carried || request.permissions === 'sandbox';
  const folder = roleFolder({ ...request, trust });
  // A prompt given with a resume goes to the model without the history.
  const prompt = resumed || user.picksConversation || user.hasPrompt ? null : plainPrompt(request.prompt);
  const note = resumeNote(transcriptsOf(request, resumed ? conversation : null));
  return withSandbox(request.permissions === 'sandbox' && confine(request), {
    args: [
      ...pick,
      ...when(!user.has('--approval-mode', '-y', '--yolo'), `--approval-mode=${APPROVAL_MODES[request.permissions]}`),
      ...rules.args,
      ...model,
      ...(folder?.args ?? []),
      ...user.words,
      ...when(prompt !== null, `--prompt-interactive=${prompt}`),
    ],
    env: { ...folder?.env, ...(trust && { GEMINI_CLI_TRUST_WORKSPACE: 'true' }) },
    files: { ...rules.files, ...folder?.files, ...note },
    conversation,
    resumed,
    takesPrompt: prompt !== null,
    takesRole: folder !== null,
  });
}
