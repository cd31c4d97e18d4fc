import { join } from 'node:path';
import type { Rule } from '../../system/sandbox/rules.ts';
import type { Environment } from '../provider.ts';
import { inHome } from './files.ts';
import { type Confined, readable } from './program-folder.ts';

// A sandbox hides a cloud's credentials, unless the model is reached through that cloud: then they are the login.

export type Cloud = 'aws' | 'google' | 'azure';

const VARIABLES = { aws: /^AWS_/, google: /^(GOOGLE_|CLOUDSDK_)/, azure: /^AZURE_/ };

export function cloudVariables(clouds: readonly Cloud[]): RegExp[] {
  return clouds.map((cloud) => VARIABLES[cloud]);
}

/** Their settings can name commands, so only the tokens that AWS's single sign-on renews are writable. */
export function cloudFiles(clouds: readonly Cloud[], env: Environment): Confined {
  const aws = inHome(env, '.aws');
  const paths = {
    aws: [aws, env.AWS_CONFIG_FILE, env.AWS_SHARED_CREDENTIALS_FILE, env.AWS_WEB_IDENTITY_TOKEN_FILE],
    google: [env.CLOUDSDK_CONFIG || inHome(env, '.config', 'gcloud'), env.GOOGLE_APPLICATION_CREDENTIALS],
    azure: [env.AZURE_CONFIG_DIR || inHome(env, '.azure')],
  };
  const renewed: Rule[] = clouds.includes('aws') ? [{ access: 'write', path: join(aws, 'sso', 'cache') }] : [];
  return { rules: [...readable(clouds.flatMap((cloud) => paths[cloud])).rules, ...renewed] };
}

/** Whether a variable that is a switch is on. */
export function isOn(value: string | undefined): boolean {
  return /^(1|true|yes|on)$/i.test(value ?? '');
}
