import { DroverError } from '../../system/errors.ts';
import { ANY_DIALOG, BLANK, DRAFT, EMPTY_COMPOSER } from './common-rules.ts';
import type { ScreenConfig } from './config-schema.ts';
import { configuredLayout } from './configured-layout.ts';
import { NO_PARTS } from './layout.ts';
import type { Match } from './regions.ts';
import type { Rule, ScreenReader } from './rules.ts';

type RuleConfig = NonNullable<ScreenConfig['rules']>[number];

const NEW_PROGRAM: ScreenReader = {
  layout: () => NO_PARTS,
  background: [],
  rules: [BLANK, ANY_DIALOG, DRAFT, EMPTY_COMPOSER],
};

/** A reader with the config's changes. That of a new program starts from the generic one. */
export function configuredReader(base: ScreenReader, config: ScreenConfig): ScreenReader {
  // Once its composer is described, a program no longer needs the lax reading.
  const start = base.composerless && config.composer ? NEW_PROGRAM : base;
  const background = config.background === undefined ? [] : inLiveRows(config.background);
  return {
    ...start,
    layout: configuredLayout(start.layout, config),
    background: [...start.background, ...background],
    rules: configuredRules(withBusy(start.rules, config.busy), config),
  };
}

function inLiveRows(pattern: RegExp): Match[] {
  return (['status', 'footer'] as const).map((region) => ({ region, pattern }));
}

function withBusy(rules: readonly Rule[], busy: RegExp | undefined): readonly Rule[] {
  if (busy === undefined) return rules;
  const added = inLiveRows(busy).map((match): Rule => ({ name: `busy-${match.region}`, state: 'working', ...match }));
  return rules.toSpliced(afterDialogs(rules), 0, ...added);
}

function configuredRules(base: readonly Rule[], config: ScreenConfig): Rule[] {
  const rules = [...base];
  const fresh = new Set<string>();
  for (const change of config.rules ?? []) {
    const index = rules.findIndex((rule) => rule.name === change.name);
    if (fresh.has(change.name)) throw new DroverError('usage', `the screen rule "${change.name}" is given twice.`);
    const rule = ruleFrom(change, rules[index], rules);
    if (index >= 0) rules.splice(index, 1);
    const place = index >= 0 ? index : defaultPlace(rule, rules, fresh);
    rules.splice(change.before === undefined ? place : indexOf(change.before, rules), 0, rule);
    fresh.add(change.name);
  }
  const disabled = (config.disable ?? []).map((name) => indexOf(name, rules));
  return rules.filter((_, index) => !disabled.includes(index));
}

/** A new rule goes ahead of the built-in ones that it could refine, but never hides a dialog or a busy screen. */
function defaultPlace(rule: Rule, rules: readonly Rule[], earlier: ReadonlySet<string>): number {
  const resting =
    rule.state === 'idle' || ((rule.state === 'errored' || rule.state === 'capped') && rule.region === 'entry');
  const aboutDialog = rule.state === 'blocked' || rule.region === 'dialog' || rule.region === 'choices';
  const afterBusy = rules.findLastIndex((each) => ['working', 'retrying', 'draft'].includes(each.state)) + 1;
  let place = afterDialogs(rules);
  if (aboutDialog) place = 0;
  else if (resting) place = Math.max(place, afterBusy);
  while (earlier.has(rules[place]?.name ?? '')) place += 1;
  return place;
}

function afterDialogs(rules: readonly Rule[]): number {
  return rules.findIndex((rule) => rule.name === ANY_DIALOG.name) + 1;
}

function ruleFrom(change: RuleConfig, old: Rule | undefined, rules: readonly Rule[]): Rule {
  const { before: _, ...fields } = change;
  const state = change.state ?? old?.state;
  const region = change.region ?? old?.region;
  if (!state || !region) {
    throw noSuchRule(change.name, rules, 'To add a rule of that name, give it a state and a region.');
  }
  return { ...old, ...fields, state, region };
}

function indexOf(name: string, rules: readonly Rule[]): number {
  const index = rules.findIndex((rule) => rule.name === name);
  if (index < 0) throw noSuchRule(name, rules);
  return index;
}

function noSuchRule(name: string, rules: readonly Rule[], ...hints: string[]): DroverError {
  const names = rules.map((rule) => rule.name).join(', ');
  return new DroverError('usage', `there is no screen rule named "${name}".`, `The rules are: ${names}.`, ...hints);
}
