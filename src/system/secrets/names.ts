// The one list of secret names. A sandbox withholds these variables, and the redactor hides their values.

/** These count at the end of any word, as in PGPASSWORD and NGROK_AUTHTOKEN. */
const ENDINGS = 'TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?';
/** These count only as whole words, so MONKEY, BYPASS and PATH do not. */
const WORDS =
  '(API|ACCESS|APP|AUTH|MASTER|PRIVATE|SECRET|SIGNING)?KEY|(API|ACCESS|AUTH|SECRET)_?(KEYS|TOKENS)|(DB|SSH)?PASS|PAT';

const SECRET_NAME = new RegExp(
  `(${ENDINGS}|(^|_)(${WORDS})|._PWD?)\\d*(_|$)|(^|_)(BASIC|REDISCLI|COMPOSER|_)_?AUTH$|^(OP|BW)_SESSION`,
  'i',
);

/** Whether a variable, an option or a key of this name holds a secret: `DB_PASS`, `--api-key`, `clientSecret`. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_'));
}
