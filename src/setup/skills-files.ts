import { createHash } from 'node:crypto';
import { existsSync, renameSync } from 'node:fs';
import type { SkillFile } from '../providers/skills.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists } from '../system/files.ts';
import { type FileChange, refuseBrokenLink, removeUserFile, writeUserFile } from './skills-change.ts';

/** The last line of a file that drover wrote. Its sum shows whether anyone has edited the file since. */
const STAMP = /\n[^\n]*Written by drover skills install \(([0-9a-f]{12})\)[^\n]*\n?$/;

export function installFile({ path, content, comment }: SkillFile, force: boolean): FileChange {
  refuseBrokenLink(path);
  const stamped = `${content}\n${comment.join(`Written by drover skills install (${sumOf(content)})`)}\n`;
  const found = readSkill(path);
  const write = (): void => writeUserFile(path, stamped);
  if (found === stamped) return { path, action: 'unchanged', details: [] };
  if (found === null) return { path, action: 'create', details: [], apply: write };
  if (isUntouched(found)) return { path, action: 'update', details: [], apply: write };
  if (!force) return { path, action: 'keep', details: [whose(found)] };
  const backup = backupOf(path, backupCount(path) + 1);
  const apply = (): void => {
    renameSync(path, backup);
    write();
  };
  return { path, action: 'update', details: [`yours is kept as ${backup}`], apply };
}

export function uninstallFile({ path }: SkillFile): FileChange | null {
  const found = readSkill(path);
  if (found === null) return null;
  if (!isUntouched(found)) return { path, action: 'keep', details: [whose(found)] };
  const count = backupCount(path);
  if (count === 0) return { path, action: 'remove', details: [], apply: () => removeUserFile(path) };
  return {
    path,
    action: 'update',
    details: ['yours is put back'],
    apply: () => renameSync(backupOf(path, count), path),
  };
}

function readSkill(path: string): string | null {
  try {
    return readIfExists(path);
  } catch (error) {
    throw new DroverError('failed', `cannot read ${path}: ${messageOf(error)}`, 'Nothing was changed.');
  }
}

function isUntouched(text: string): boolean {
  const stamp = STAMP.exec(text);
  return stamp !== null && stamp[1] === sumOf(text.slice(0, stamp.index));
}

function whose(text: string): string {
  return text.includes('Written by drover') ? 'it has been edited' : 'drover did not write it';
}

function backupOf(path: string, number: number): string {
  return `${path}.before-drover${number === 1 ? '' : `.${number}`}`;
}

function backupCount(path: string): number {
  let count = 0;
  while (existsSync(backupOf(path, count + 1))) count++;
  return count;
}

function sumOf(content: string): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}
