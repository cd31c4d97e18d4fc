import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type ConnectionOptions, checkServerIdentity, type PeerCertificate } from 'node:tls';
import pg from 'pg';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists } from '../system/files.ts';
import type { TlsSettings } from './postgres-url.ts';

// The driver has its own idea of `sslmode`, and never tries twice. Here a URL means what it means to psql.

/** Whether each try is encrypted. */
const TRIES: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

const NO_TLS = 'The server does not support SSL connections';

/** The driver's `ssl` setting for each way of connecting, in the order in which to try them. */
export function tlsTries(settings: TlsSettings, host: string): (ConnectionOptions | false)[] {
  const system = settings.sslrootcert === 'system';
  const given = settings.sslmode || (system ? 'verify-full' : 'prefer');
  // This one is the driver's own, and a home may have remembered it.
  const mode = given === 'no-verify' ? 'require' : given;
  const tries = Object.hasOwn(TRIES, mode) ? TRIES[mode] : undefined;
  if (!tries) throw refusal('has an unknown sslmode.', `Use one of: ${Object.keys(TRIES).join(', ')}.`);
  if (system && mode !== 'verify-full')
    throw refusal(
      `has sslrootcert=system with sslmode=${mode}.`,
      'Anyone can get such a certificate: use verify-full.',
    );
  if (host.startsWith('/') || mode === 'disable') return [false];
  const options = tlsOptions(settings, mode);
  return tries.map((encrypted) => encrypted && options);
}

function tlsOptions(settings: TlsSettings, mode: string): ConnectionOptions {
  const ca = settings.sslrootcert === 'system' ? undefined : readPem(settings, 'sslrootcert', 'root.crt');
  if (!ca && mode === 'verify-ca')
    throw refusal(
      'has sslmode=verify-ca and no root certificate.',
      'Name its file with sslrootcert=, or use verify-full.',
    );
  const cert = readPem(settings, 'sslcert', 'postgresql.crt');
  return {
    ca,
    crl: ca && readPem(settings, 'sslcrl', 'root.crl'),
    cert,
    key: cert && readPem(settings, 'sslkey', 'postgresql.key'),
    passphrase: settings.sslpassword,
    // A root certificate is used in every mode. With none, `verify-full` trusts the public authorities.
    rejectUnauthorized: ca !== undefined || mode === 'verify-full',
    checkServerIdentity: mode === 'verify-full' ? checkName : () => undefined,
  };
}

/** The file that the URL names, which must be there, or else psql's usual one, if it is. */
function readPem(settings: TlsSettings, name: keyof TlsSettings, usual: string): string | undefined {
  const path = settings[name];
  try {
    return path ? readFileSync(path, 'utf8') : (readIfExists(join(homedir(), '.postgresql', usual)) ?? undefined);
  } catch (error) {
    throw new DroverError('usage', `cannot read the database's ${name}: ${messageOf(error)}`);
  }
}

/** Unlike Node, psql takes an IP address as the common name of a certificate that lists no addresses. */
function checkName(host: string, cert: PeerCertificate): Error | undefined {
  const isNamed = cert.subject?.CN === host && /^[\d.]+$|:/.test(host) && !cert.subjectaltname?.includes('IP Address:');
  return isNamed ? undefined : checkServerIdentity(host, cert);
}

function refusal(problem: string, remedy: string): DroverError {
  return new DroverError('usage', `DROVER_DATABASE_URL ${problem}`, remedy);
}

/** Connects in the first way that the server takes. When it takes none, the error has each reason. */
export async function connectInTurn<Way, Client>(
  ways: readonly Way[],
  connect: (way: Way) => Promise<Client>,
): Promise<Client> {
  const failures = new Map<string, unknown>();
  for (const way of ways) {
    try {
      return await connect(way);
    } catch (error) {
      failures.set(messageOf(error), error);
      if (!mayBeAboutTls(error)) break;
    }
  }
  if (failures.size > 1) failures.delete(NO_TLS);
  throw failures.size > 1 ? new Error([...failures.keys()].join('; then ')) : [...failures.values()][0];
}

/** A refused login or a failed handshake. A server that is out of reach, full or starting is so in either way. */
function mayBeAboutTls(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return /^(28|08P01)/.test(error.code ?? '');
  const unreached = error instanceof AggregateError || (error instanceof Error && 'syscall' in error);
  return !unreached && !/timeout/.test(messageOf(error));
}
