import type { AgentSpec } from '../../store/schema.ts';

const WRITABLE = {
  clone: 'Your workspace is your own git clone: use all of git in it, the stash too.',
  checkout:
    "Commits on the current branch reach the owner's repository. Other branches and your stash are private to you, so do not switch branch. git's config and hooks are read-only.",
  folder: 'Your working folder is writable.',
  reader: 'The checkout is read-only for you.',
};

/** What a model must know of its sandbox, so that it does not spend the night fighting it. */
export function sandboxRole({ workplace, grants }: AgentSpec, inTeam: boolean): string {
  const granted = [
    ['read', grants?.read],
    ['write to', grants?.write],
    ['use the variables', grants?.env],
    ['use the sockets', grants?.sockets],
  ] as const;
  return [
    'You run in a sandbox, so nothing asks for approval. You may run any command, use $TMPDIR (which a restart empties), install packages into the project, start servers, and use the network.',
    WRITABLE[workplace?.kind ?? 'folder'],
    'All else is read-only, so install nothing globally. Credentials, other processes and sockets are hidden, sudo does not work, and you cannot push or sign commits.',
    ...granted.flatMap(([verb, items]) => (items?.length ? `You may also ${verb} ${items.join(', ')}.` : [])),
    `These limits are meant, so do not try to get round them. If you need more, ${inTeam ? 'say what with `drover task block`' : 'tell the user what'}.`,
  ].join(' ');
}
