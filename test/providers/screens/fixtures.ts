import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { claudeScreen } from '../../../src/providers/screens/claude.ts';
import { codexScreen } from '../../../src/providers/screens/codex.ts';
import { copilotScreen } from '../../../src/providers/screens/copilot.ts';
import { geminiScreen } from '../../../src/providers/screens/gemini.ts';
import { grokScreen } from '../../../src/providers/screens/grok.ts';
import { opencodeScreen } from '../../../src/providers/screens/opencode.ts';
import type { Capture, Reading, ScreenState } from '../../../src/providers/screens/reading.ts';
import { readScreen, type ScreenReader } from '../../../src/providers/screens/rules.ts';

/** The morning on which the screens were recorded, on a host in UTC. */
export const NOW = Date.parse('2026-12-25T04:35:00Z');

export interface Fixture {
  name: string;
  provider: string;
  reader: ScreenReader;
  capture: Capture;
  accept: ScreenState[];
  /** Other fields of the reading, with `resetsAt` as an ISO time. */
  expected: object;
}

const ROOT = fileURLToPath(new URL('../../fixtures/screens', import.meta.url));
const READERS: Record<string, ScreenReader> = {
  claude: claudeScreen,
  codex: codexScreen,
  copilot: copilotScreen,
  gemini: geminiScreen,
  grok: grokScreen,
  opencode: opencodeScreen,
};

export const FIXTURES: Fixture[] = readdirSync(ROOT).flatMap((provider) =>
  readdirSync(join(ROOT, provider))
    .filter((file) => file.endsWith('.ansi'))
    .map((file) => load(provider, file.replace(/\.ansi$/, ''))),
);

export function fixture(name: string): Fixture {
  const found = FIXTURES.find((each) => each.name === name);
  if (!found) throw new Error(`no fixture is named ${name}`);
  return found;
}

/** Reads a screen with nothing but its text and styles. */
export function read(reader: ScreenReader, ...rows: string[]): Reading {
  return readScreen(reader, { ansi: rows.join('\n') }, NOW);
}

function load(provider: string, base: string): Fixture {
  const reader = READERS[provider];
  if (!reader) throw new Error(`no reader is known for the fixtures of ${provider}`);
  const path = join(ROOT, provider, base);
  const facts = JSON.parse(readFileSync(`${path}.json`, 'utf8'));
  const cursor = 'cursorX' in facts ? { x: facts.cursorX, y: facts.cursorY, visible: facts.cursorVisible } : undefined;
  return {
    name: `${provider}/${base}`,
    provider,
    reader,
    capture: { ansi: readFileSync(`${path}.ansi`, 'utf8'), title: facts.title, cursor, width: facts.cols },
    accept: facts.accept,
    expected: facts.expect ?? {},
  };
}
