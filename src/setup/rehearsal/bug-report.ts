import { arch, availableParallelism, homedir, loadavg, release, totalmem } from 'node:os';
import { version } from '../../../package.json';
import type { Evidence } from '../../drill/stage.ts';
import { realPath } from '../../system/files.ts';
import { Redactor } from '../../system/secrets/redactor.ts';
import { escapeRegExp } from '../../system/text.ts';
import type { Check } from '../doctor-programs.ts';

// The rehearsal's output is meant to be sent to strangers.

export interface Machine {
  drover: string;
  node: string;
  platform: string;
  release: string;
  arch: string;
  cores: number;
  memoryGb: number;
  /** A busy machine explains a step that ran out of time. */
  load: number;
}

export function describeMachine(): Machine {
  return {
    drover: version,
    node: process.versions.node,
    platform: process.platform,
    release: release(),
    arch: arch(),
    cores: availableParallelism(),
    memoryGb: Math.round(totalmem() / 2 ** 30),
    load: Math.round((loadavg()[0] ?? 0) * 10) / 10,
  };
}

/** The same finding without secrets, and with `~` for the user's home. */
export function fitToSend<Found extends Check & { evidence?: Evidence[] }>(found: Found): Found {
  const redactor = new Redactor({ environments: [process.env] });
  const homes = [realPath(homedir()), homedir()].filter((path) => path.length > 1);
  const withoutHome = (text: string, home: string): string =>
    text.replace(new RegExp(`(?<![\\w.-])${escapeRegExp(home)}(?![\\w-]|\\.\\w)`, 'g'), '~');
  const clean = (text: string): string => homes.reduce(withoutHome, redactor.text(text));
  const { detail, remedy, evidence } = found;
  return {
    ...found,
    detail: clean(detail),
    remedy: remedy && clean(remedy),
    ...(evidence && { evidence: evidence.map(({ title, text }) => ({ title, text: clean(text) })) }),
  };
}
