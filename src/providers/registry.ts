import type { z } from 'zod';
import { DroverError } from '../system/errors.ts';
import { antigravity } from './antigravity.ts';
import { claude } from './claude/index.ts';
import { codex } from './codex/index.ts';
import { declarationSchema, overrideSchema } from './config-schema.ts';
import { declaredProvider, overridden } from './configured.ts';
import { copilot } from './copilot/index.ts';
import { gemini } from './gemini/index.ts';
import { generic } from './generic.ts';
import { grok } from './grok/index.ts';
import { opencode } from './opencode/index.ts';
import type { Provider } from './provider.ts';

const BUILT_IN: readonly Provider[] = [claude, codex, copilot, grok, gemini, opencode, antigravity, generic];

/** The built-in providers with the `providers:` key of the config file applied, by name. */
export function loadProviders(configured: Record<string, unknown>): Map<string, Provider> {
  const providers = new Map(BUILT_IN.map((provider) => [provider.name, provider]));
  for (const [name, config] of Object.entries(configured)) {
    providers.set(name, configure(name, config, providers.get(name)));
  }
  return new Map([...providers].map(([name, provider]) => [name, doubtingUnreadable(provider)]));
}

export function findProvider(providers: ReadonlyMap<string, Provider>, name: string): Provider {
  const provider = providers.get(name);
  if (provider) return provider;
  throw new DroverError(
    'usage',
    `there is no provider "${name}".`,
    `Choose one of: ${[...providers.keys()].join(', ')}`,
  );
}

function configure(name: string, config: unknown, builtIn: Provider | undefined): Provider {
  if (!/^[a-z0-9][a-z0-9_-]{0,63}$/.test(name)) {
    throw badConfig([name], 'a name is 1 to 64 of a-z, 0-9, - and _, and starts with a letter or digit');
  }
  if (!builtIn) return declaredProvider(name, parse(declarationSchema, name, config));
  const override = parse(overrideSchema, name, config);
  if (override.program && builtIn.program === null) throw badConfig([name, 'program'], 'its command follows --');
  return overridden(builtIn, override);
}

function parse<Output>(schema: z.ZodType<Output>, name: string, config: unknown): Output {
  const result = schema.safeParse(config);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw badConfig([name, ...(issue?.path ?? [])], issue?.message ?? result.error.message);
}

function badConfig(path: PropertyKey[], cause: string): DroverError {
  return new DroverError(
    'usage',
    `the config file is wrong at providers.${path.join('.')}: ${cause}.`,
    'The keys are listed in docs/providers.md.',
  );
}

/** Records that are there but cannot be read say neither that a message arrived nor that it did not. */
function doubtingUnreadable(provider: Provider): Provider {
  const { hasReceived } = provider;
  if (!hasReceived) return provider;
  return { ...provider, hasReceived: (source, marker) => hasReceived(source, marker).catch(() => null) };
}
