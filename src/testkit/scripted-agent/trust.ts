import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { TRUSTED_FILE } from './paths.ts';

const file = join(homedir(), TRUSTED_FILE);

export function isTrusted(folder: string): boolean {
  return trustedFolders().some((trusted) => join(folder, '/').startsWith(join(trusted, '/')));
}

export function trust(folder: string): void {
  writeFileSync(file, JSON.stringify([...trustedFolders(), folder]));
}

function trustedFolders(): string[] {
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];
}
