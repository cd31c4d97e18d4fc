import pg from 'pg';
import { DroverError, messageOf, Outage } from '../system/errors.ts';
import { connectInTurn, tlsTries } from './postgres-tls.ts';
import { splitTls } from './postgres-url.ts';

const CONNECT_MS = 5000;
const ANSWER_MS = 15_000;

/** The classes of error that are about the server or the session, not the statement. */
const NOT_THE_STATEMENT = /^(08|28|3D|53|57|25P03|25006|55P03)/;

export interface Server {
  /** Where it is, without the password. */
  address: string;
  /** The ways to connect, in the order in which `sslmode` has them tried. */
  configs: pg.ClientConfig[];
}

/** No error quotes the URL. */
export function readServer(url: string): Server {
  const refusal = new DroverError(
    'usage',
    'DROVER_DATABASE_URL is not a PostgreSQL URL.',
    'It looks like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any / ? # or % in the password percent-encoded.',
  );
  // An "@" after the host's end means that a password was cut in two, and its second half would be shown.
  if (!/^postgres(ql)?:\/\/[^/?#]*([/?#][^@]*)?$/.test(url)) throw refusal;
  const { rest, tls } = splitTls(url);
  const config: pg.ClientConfig = {
    connectionString: rest,
    application_name: 'drover',
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: ANSWER_MS,
    keepAlive: true,
    types: { getTypeParser: (id: number) => (isBigNumber(id) ? Number : pg.types.getTypeParser(id)) } as never,
  };
  try {
    const { user, host, port, database } = new pg.Client({ ...config, ssl: true });
    const configs = tlsTries(tls, host).map((ssl) => ({ ...config, ssl }));
    return { address: `postgres://${user}@${host}:${port}/${database}`, configs };
  } catch (error) {
    throw error instanceof DroverError ? error : refusal;
  }
}

function isBigNumber(type: number): boolean {
  return type === pg.types.builtins.INT8 || type === pg.types.builtins.NUMERIC;
}

/** The outage that an error from the driver stands for; null for one that the statement itself caused. */
export function explainFailure({ address }: Server, error: unknown, committing: boolean): Outage | null {
  if (error instanceof pg.DatabaseError && !NOT_THE_STATEMENT.test(error.code ?? '')) return null;
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return new Outage(
    `cannot use the database ${address}: ${cause}.`,
    ...(committing ? ['The last change may or may not have been stored.'] : []),
    'Running agents are left as they are. Try again when the database can be reached.',
  );
}

type Heard = (channel: 'changes' | 'requests', host: string) => void;

/** Hears the names of the hosts that have news, which the store's triggers announce. */
export class Listener {
  readonly #server: Server;
  readonly #heard: Heard;
  #client: pg.Client | null = null;

  constructor(url: string, heard: Heard) {
    this.#server = readServer(url);
    this.#heard = heard;
  }

  /** Call it again and again: a connection that has died says nothing, and is only found out by using it. */
  async keepUp(): Promise<void> {
    try {
      const client = this.#client ?? (await connectInTurn(this.#server.configs, (config) => this.#connect(config)));
      await client.query('listen changes; listen requests');
    } catch (error) {
      this.close();
      throw explainFailure(this.#server, error, false) ?? error;
    }
  }

  async #connect(config: pg.ClientConfig): Promise<pg.Client> {
    this.close();
    const client = new pg.Client(config).on('error', () => {});
    client.on('notification', ({ channel, payload = '' }) => this.#heard(channel as never, payload));
    this.#client = client;
    await client.connect();
    return client;
  }

  close(): void {
    this.#client?.connection.stream.destroy();
    this.#client = null;
  }
}
