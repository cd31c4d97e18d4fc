import { dirname, join } from 'node:path';
import { ENTRY } from '../../system/shim.ts';
import { STATE_FOLDER } from './paths.ts';

/**
 * The value of `providers.scripted` in the config file: drover knows this program only as it would a user's.
 * Only `--permissions ask` asks before a command. Its other switches go after `--`.
 */
export function scriptedProviderConfig(program: string = join(dirname(ENTRY), 'scripted-agent.js')): object {
  return {
    title: 'the scripted agent',
    command: [process.execPath, program],
    args: {
      new: ['--session', '{conversation}'],
      resume: ['--resume', '{conversation}'],
      role: ['--role-file', '{roleFile}'],
      model: ['--model', '{model}'],
      permissions: { ask: ['--ask'], edits: [], all: [] },
      beforeRequest: ['--before-request', '{command}'],
      prompt: ['--', '{prompt}'],
    },
    transcript: `~/${STATE_FOLDER}/{conversation}.jsonl`,
    userMessage: '"type":"user"',
    openCommand: '"type":"call","text":(".*")',
    usage: {
      at: 'at',
      model: 'used.model',
      input: 'used.input',
      cached: 'used.cached',
      cacheWrites: 'used.cacheWrites',
      output: 'used.output',
    },
    commandResult: '"type":"result","text":(".*")',
    input: {
      interrupt: ['Escape'],
      cancel: 'Escape',
      enterDelayMs: 0,
      pastePlaceholder: '^\\[Pasted text #\\d+\\]$',
      trustChoice: '^Yes$',
    },
    screen: {
      composer: { prompt: '^❯', end: '^─+$' },
      dialog: {
        start: '^═+$',
        choice: '^(?<selected>[❯ ]) \\d\\. (?<label>Yes|No)$',
        command: '^Run this command\\?\\n(?<command>[^]*)',
        more: '^… \\d+ more lines$',
      },
      busy: '^[⠀-⣿] Working',
      background: '^ {2}scripted agent · \\d+ in the background',
      rules: [
        { name: 'permission', state: 'blocked', dialog: 'permission', region: 'dialog', pattern: '^Run this command' },
        { name: 'trust', state: 'blocked', dialog: 'trust', region: 'dialog', pattern: '^Do you trust' },
        { name: 'usage-limit', state: 'capped', region: 'entry', pattern: '^✗ Usage limit' },
        { name: 'error', state: 'errored', region: 'entry', pattern: '^✗ ' },
      ],
    },
  };
}
