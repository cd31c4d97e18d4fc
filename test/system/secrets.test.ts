import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { isSecretName } from '../../src/system/secrets/names.ts';
import { Redactor } from '../../src/system/secrets/redactor.ts';
import { oneLine } from '../../src/system/text.ts';

// Every secret here is made up, and those that a scanner would know are put together at run time.
const GITHUB = ['ghp', 'a1B2c3'.repeat(6)].join('_');
const ANTHROPIC = ['sk-ant', 'api03', `${'Xy7_'.repeat(23)}QAA`].join('-');
const url = (scheme: string, login: string) => `${scheme}://${login}@db.invalid:5432/app`;
const redact = (text: string, env = {}) => new Redactor({ environments: [env] }).text(text);

test('secrets are known by their names', () => {
  const secret = `DB_PASS GH_PAT NPM_TOKEN PGPASSWORD MYSQL_PWD SSHPASS NGROK_AUTHTOKEN SECRETKEY STRIPE_KEY_LIVE API_KEYS
    TOKEN2 npm_config__authToken npm_config__auth REDISCLI_AUTH BW_SESSION clientSecret db.password --api-key`;
  const plain = `PATH PWD OLDPWD TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS KEYBOARD MONKEY BYPASS_CACHE PASSENGER_ENV
    GIT_AUTHOR_NAME SECRETARY CLAUDE_CODE_SKIP_BEDROCK_AUTH PYTHON_KEYRING_BACKEND`;
  expect(secret.split(/\s+/).filter((name) => !isSecretName(name))).toEqual([]);
  expect(plain.split(/\s+/).filter(isSecretName)).toEqual([]);
});

test('a known value is hidden however it is printed', () => {
  const value = 'm4de/up"v@lue+of-ours';
  const env = { DB_PASS: value, LONGER_KEY: `${value}-and-more`, REDIS_URL: url('redis', ':r3d%40is-made-up') };
  const cases = {
    [`a ${value}, and${value}`]: 'a [DB_PASS], and[DB_PASS]',
    [`${value}-and-more`]: '[LONGER_KEY]',
    [JSON.stringify({ value })]: '{"value":"[DB_PASS]"}',
    [`?p=${encodeURIComponent(value)}`]: '?p=[DB_PASS]',
    [btoa(value)]: '[DB_PASS]',
    [`${value.slice(0, 5)}\x1b[31m${value.slice(5)}`]: '[DB_PASS]',
    [`│ ${value.slice(0, 9)} │\n│ ${value.slice(9)} │`]: '│ [DB_PASS] │',
    [oneLine(`run ${value}`, 15)]: 'run [DB_PASS]…',
    [`assert '${value.slice(0, 8)}...${value.slice(-8)}'`]: "assert '[DB_PASS]...[DB_PASS]'",
    // Codex clips a line at the edge of the screen, with no mark.
    [`Running ${value.slice(0, 14)}\nWould you`]: 'Running [DB_PASS]\nWould you',
    [env.REDIS_URL]: url('redis', ':[REDIS_URL]'),
    'AUTH r3d@is-made-up': 'AUTH [REDIS_URL]',
  };
  for (const [text, shown] of Object.entries(cases)) {
    expect(redact(text, env)).toBe(shown);
    expect(redact(shown, env)).toBe(shown);
  }
});

test('no part of a known value outlasts wrapping and cutting', () => {
  const value = 'Zq8kW3vN7pXr5TmY9bLc';
  const redactor = new Redactor({ environments: [{ A_TOKEN: value }] });
  const at = fc.integer({ min: 1, max: value.length });
  fc.assert(
    fc.property(at, at, (wrap, cut) => {
      const shown = redactor.text(oneLine(`- ${value.slice(0, wrap)}\n  ${value.slice(wrap)} -`, cut + 4));
      expect(shown.replaceAll(' ', '')).not.toContain(value.slice(0, 6));
    }),
    { seed: 1 },
  );
});

test('a secret that no variable holds is known by its shape or its place', () => {
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const aws = `${['aws_secret', 'access_key'].join('_')} = `;
  const cases = {
    [`secretlint-disable\nuse ${GITHUB} now`]: 'secretlint-disable\nuse [secret] now',
    [`${aws}${'Ab1/'.repeat(9)}Ab12 ok`]: `${aws}[secret] ok`,
    [`key: ${key}done`]: 'key: [secret]\ndone',
    [`│ ${ANTHROPIC.slice(0, 30)}\n│ ${ANTHROPIC.slice(30, 90)}\n│ ${ANTHROPIC.slice(90)}\n│ Run it`]:
      '│ [secret]\n│ Run it',
    [oneLine(`use ${GITHUB}`, 40)]: 'use [secret]…',
    // This begins anew at every repeat, and must not be read again from each.
    [`${'xoxb-a-'.repeat(30_000)}a`]: '[secret]',
    [url('amqp', 'me:pw')]: url('amqp', 'me:[secret]'),
    [url('postgres', 'me:p@ss#word')]: url('postgres', 'me:[secret]'),
    [url('postgres', 'me:with/slash')]: url('postgres', 'me:[secret]'),
    [url('https', 'f'.repeat(32))]: url('https', '[secret]'),
    [oneLine(url('redis', 'me:made-up-word'), 20)]: 'redis://me:[secret]…',
    'jdbc:x://h/d?user=me&password=made-up-word&ssl=1': 'jdbc:x://h/d?user=me&password=[secret]&ssl=1',
    'API_TOKEN="made up word" x --password=made-up-word': 'API_TOKEN="[secret]" x --password=[secret]',
    'curl -H "Authorization: Bearer made-up-word"': 'curl -H "Authorization: Bearer [secret]"',
  };
  for (const [text, shown] of Object.entries(cases)) {
    expect(redact(text)).toBe(shown);
    expect(redact(shown)).toBe(shown);
  }
});

test.each([
  'curl -u bob:§ https://api.invalid; mysql -p§',
  'curl -H "A: b; c" \\\n  -sSu "bob:§" x && curl --user=bob:§ -U me:§',
  'tool --user bob:§ --password § --db-password=§',
  "Command '['mysqldump', '-uroot', '-p§', 'app']' failed, as did ['curl', '-u', 'bob:§']",
  `sh -c "/usr/bin/mariadb -u root -p'§' app"`,
  '{"command":"redis-cli -h db -a \\"§\\" ping"}',
  'sshpass -p § ssh -p 22 host mkdir -p out',
  'docker login -u bob -p § registry.invalid && docker run -p 80 x',
  'mongosh -u bob -p § | sqlcmd -U sa -P § | ldapsearch -w § | smbclient -U bob%§',
  'http -a bob:§ api.invalid; openssl pkcs12 -passin pass:§ -passout pass:§; keytool -storepass §',
  'htpasswd -bc users bob §; sqlplus bob/§',
  'PGPASSWORD=§ psql "host=db password=§ user=bob"',
  'dial app:§@tcp(db:3306)/app, app:§@unix(/run/db)/app, app:§@/app or app:§@db.invalid:3306',
])('the password is hidden in %j', (text) => {
  const shown = text.replaceAll('§', '[secret]');
  for (const password of ['S3cretPw99', 'pw', 'p@ss:w0rd!']) expect(redact(text.replaceAll('§', password))).toBe(shown);
  expect(redact(shown)).toBe(shown);
});

test("a password in quotes, cut short, or printed apart from Go's DSN is hidden whole", () => {
  expect(redact(`mysql --password 'two words; more' app`)).toBe(`mysql --password '[secret]' app`);
  expect(redact(oneLine('curl -u "bob:plainpw123" x', 20))).toBe('curl -u "bob:[secret]…');
  const env = { MYSQL_DSN: 'app:GoDsnS3cret1@tcp(db:3306)/app' };
  expect(redact(`${env.MYSQL_DSN} GoDsnS3cret1`, env)).toBe('app:[MYSQL_DSN]@tcp(db:3306)/app [MYSQL_DSN]');
});

test('a password is found however long its command is, and however often that names its program', () => {
  const commands = [
    `curl ${'-H a:b '.repeat(1000)}-u bob:§`,
    `${'curl -u '.repeat(25_000)}bob:§`,
    `htpasswd -b -${'n'.repeat(200_000)}; htpasswd -nb bob §`,
    'curl -H "Agent: curl 8; x" -u bob:§',
    'sh -c "mysql app" && mysql -p"§"',
  ];
  for (const command of commands)
    expect(redact(command.replace('§', 'S3cretPw99')).slice(-30)).toBe(command.replace('§', '[secret]').slice(-30));
});

test.each([
  'mkdir -p out/logs && cp -pr a b && ssh -p 2222 git@host:repo',
  'curl -sS x | sort -u a:b; docker run -u 1000:1000 --user node:staff --name mysql -p3306:3306 mysql',
  'mysql -u root -p app -P3306; find /var/lib/mysql -print',
  'sshpass -e ssh -p 22 host; docker login --password-stdin registry.invalid; psql --no-password app',
  'Use --password to give it. --password PASSWORD, --token is required, curl -u "bob:$PW" x, mysql -p$DB_PASS',
  "npm:left-pad@1.3.0 node:22@sha256:0123abcd mailto:me@host.invalid {alias:'@/lib'} connect(a, password=given)",
  'git push -u origin main:main; redis-cli --scan; ASK_PASSWORD=false; unzip -p a.zip; x264 --pass-through a',
])('%j holds no password', (text) => {
  expect(redact(text)).toBe(text);
});

test('ordinary text stays as it is', () => {
  const commit = '0abc1234'.repeat(5);
  const env = {
    PATH: '/usr/local/bin:/usr/bin',
    PWD: '/home/me/project',
    TOKENIZERS_PARALLELISM: 'false-and-long',
    GIT_CONFIG_KEY_0: 'safe.directory',
    GOOGLE_APPLICATION_CREDENTIALS: import.meta.filename,
    TOKEN_FILE: '/run/missing/token',
    GIT_COMMIT: commit,
    SHORT_KEY: 'seven77',
  };
  const stock = {
    PGPASSWORD: 'postgres',
    A_URL: url('x', 'app:app'),
    B_URL: url('x', 'u:abc123'),
    A_KEY: 'testsecret',
  };
  const text = `${Object.entries(env)
    .map((each) => each.join('='))
    .join('\n')}
    the postgres app has a test secret; Compacting… ${commit.slice(0, 20)}… export A_TOKEN=$OTHER_TOKEN B_KEY="$(cat key)"
    git@host.invalid:o/r.git ssh://git@host.invalid:22/r http://localhost:4873/@scope/name@1.0/x sorted(key=lowercase)
    {"url":"http://localhost:3000","by":"me@host.invalid"} http://[::1]:80/@vite/client file:///C:/a/@types/b 日本語`;
  expect(redact(text, { ...env, ...stock })).toBe(text);
  const named = new Redactor({ environments: [{ DB_PASS: 'bookshop' }], projects: ['/missing/bookshop'] });
  expect(named.text('/missing/bookshop/a.js DB_PASS=bookshop')).toBe('/missing/bookshop/a.js DB_PASS=[secret]');
});

test('.env files are read as people write them, wherever the repository keeps them', () => {
  const top = mkdtempSync(join(tmpdir(), 'drover-env-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const files = {
    '.git/HEAD': '',
    '.env': `\ufeffA_KEY=made-up-01\r\nexport B_KEY="made up 02" # note\r\n  C_KEY = 'made#up-03'\r\nD_KEY=made#up-04 # note
# E_KEY=made-up-05\nF_KEY=made-up-06\nF_KEY=made-up-07\nG_KEY="made\\"up-08"\nPART=up-09\nH_KEY=made-\${PART}
I_KEY="first line\n${'MadeUp10'.repeat(4)}\nlast"\nJ_URL=${url('mysql', 'me:made-up-11')}\nAPP_NAME=ordinary-1`,
    '.env.local': Buffer.from('K_KEY=made-up-12', 'utf16le'),
    'apps/api/.env.test': Buffer.from('# café\nL_KEY=made-up-13', 'latin1'),
    'deploy/prod.env': 'M_KEY: made-up-14',
    '.envrc': 'export N_KEY=made-up-15\nexport O_KEY=$(pass show o)',
    elsewhere: 'P_KEY=made-up-16',
    '.env.example': 'A_KEY=ordinary-2',
    'node_modules/x/.env': 'A_KEY=ordinary-3',
    'apps/web/.env/pyvenv.cfg': '',
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), content);
  }
  symlinkSync('elsewhere', join(top, '.env.linked'));
  execFileSync('mkfifo', [join(top, '.env.pipe')]);
  const redactor = new Redactor({ environments: [], projects: [join(top, 'apps/web')] });
  const plain = ['01', '05', '06', '07', '09', '11', '12', '13', '14', '15', '16'].map((each) => `made-up-${each}`);
  const odd = ['made up 02', 'made#up-03', 'made#up-04', 'made"up-08', 'MadeUp10'.repeat(4)];
  expect([...plain, ...odd].filter((value) => !/^\[\w+\]$/.test(redactor.text(value)))).toEqual([]);
  expect(redactor.text('ordinary-1 ordinary-2 ordinary-3')).toBe('ordinary-1 ordinary-2 ordinary-3');
});

test('a secret counts as soon as an .env file holds it', () => {
  const dir = mkdtempSync(join(tmpdir(), 'drover-env-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const value of ['made-up-01', 'made-up-02']) {
    writeFileSync(join(dir, '.env'), `A_KEY=${value}`);
    expect(new Redactor({ environments: [], projects: [dir] }).text(value)).toBe('[A_KEY]');
  }
});

test('data keeps its shape and the identifiers that programs read back', () => {
  const redactor = new Redactor({ environments: [{ A_KEY: 'abcd1234' }] });
  const data = { task: 'abcd1234', result_commit: 'abcd1234ef', n: 1, more: [{ reason: 'abcd1234', none: null }] };
  expect(redactor.data(data)).toEqual({ ...data, more: [{ reason: '[A_KEY]', none: null }] });
});
