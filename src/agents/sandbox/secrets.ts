import { join, resolve } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { inHome } from '../../providers/shared/files.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import type { Home } from '../../system/home.ts';
import { isSecretName } from '../../system/secrets/names.ts';
import { words } from '../../system/text.ts';

// docs/sandbox.md lists these for users.

const KEPT_SECRETS = 'secret-files.json';

const IN_HOME = words(`
  .ssh .gnupg .netrc .git-credentials .gcm .git-credential-cache .cache/git/credential .password-store .1password
  .aws .azure .kube .docker .oci .boto .s3cfg .gsutil .vault-token .terraform.d/credentials.tfrc.json .terraformrc
  .pulumi/credentials.json .fly .netlify .wrangler .databrickscfg .pgpass .pg_service.conf .my.cnf .mylogin.cnf
  .pypirc .gem/credentials .Xauthority .local/share/keyrings .local/share/kwalletd .mozilla .thunderbird
  .bash_history .zsh_history .python_history .psql_history .local/share/fish/fish_history .local/state/drover
`);

const IN_MAC_LIBRARY = [
  'Cookies',
  'Safari',
  'Application Support/Google/Chrome',
  'Application Support/Firefox',
  'Application Support/BraveSoftware',
];

const IN_CONFIG = words(`
  gh hub glab-cli tea git/credentials github-copilot gcloud doctl hcloud heroku rclone op sops containers/auth.json
  google-chrome chromium BraveSoftware microsoft-edge drover
`);

/** Variables that name a file or folder of credentials, or a socket. */
const PATH_VARIABLES = words(`
  GH_CONFIG_DIR GLAB_CONFIG_DIR GNUPGHOME NETRC KUBECONFIG DOCKER_CONFIG CLOUDSDK_CONFIG AZURE_CONFIG_DIR
  AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
  DROVER_TMUX_SOCKET PGPASSFILE XAUTHORITY XDG_RUNTIME_DIR SSH_AUTH_SOCK
`);

/** Ways to a credential or to another process that are not secrets themselves. */
const REACHES_OUT =
  /^(SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|(GIT|SUDO)_ASKPASS|GPG_AGENT_INFO|DBUS_\w+|(WAYLAND_)?DISPLAY|XDG_RUNTIME_DIR|DOCKER_HOST|TMUX\w*|VSCODE_\w*(IPC|ASKPASS)\w*|GIT_CONFIG_(COUNT|PARAMETERS|VALUE_\d+)|AWS_CONTAINER_\w+)$/;
/** Installing from a private registry needs these. */
const REGISTRY_LOGIN =
  /^(NPM_(AUTH_)?TOKEN$|NODE_AUTH_TOKEN$|npm_config_|YARN_NPM_|CARGO_REGISTR(Y|IES)_|PIP_|UV_INDEX|POETRY_HTTP_BASIC_|BUNDLE_)/i;

export function configHome(env: Environment): string {
  return env.XDG_CONFIG_HOME || inHome(env, '.config');
}

/** The well-known places where credentials are kept. */
export function secretPaths(env: Environment): string[] {
  return [
    ...IN_HOME.map((path) => inHome(env, path)),
    ...IN_MAC_LIBRARY.map((path) => inHome(env, 'Library', path)),
    ...IN_CONFIG.flatMap((path) => [inHome(env, '.config', path), join(configHome(env), path)]),
    ...PATH_VARIABLES.flatMap((name) => env[name]?.split(':') ?? []).filter((path) => /^\/(?!dev\/)./.test(path)),
  ];
}

/** Has every later sandbox hide a file that holds a secret of drover's own, wherever its owner keeps it. */
export function keepSecret(home: Pick<Home, 'dir'>, path: string): void {
  writeWhole(join(home.dir, KEPT_SECRETS), JSON.stringify([...new Set([...keptSecrets(home), resolve(path)])]));
}

export function keptSecrets(home: Pick<Home, 'dir'>): string[] {
  return JSON.parse(readIfExists(join(home.dir, KEPT_SECRETS)) ?? '[]');
}

/** Whether a sandbox goes without this variable, unless it is the program's own login or is granted. */
export function isWithheld(name: string): boolean {
  return REACHES_OUT.test(name) || (isSecretName(name) && !REGISTRY_LOGIN.test(name));
}
