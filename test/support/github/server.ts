import { mockServer, type Received } from '../mock-server.ts';

/** gh's own name for a GitHub that speaks plain HTTP, so a proxy on loopback can stand in for it. */
export const HOST = 'github.localhost';
export const WEB = `http://${HOST}`;
export const API = `http://api.${HOST}`;
export const TOKEN = 'dummy-token';

export interface Call extends Omit<Received, 'url' | 'body'> {
  url: URL;
  /** The JSON that was sent. */
  body: ReturnType<typeof JSON.parse>;
  /** The `:name` parts of the route. */
  params: Record<string, string>;
}

/** What a route returns, or throws, for anything but JSON with status 200. A string is sent as plain text. */
export class Reply {
  status: number;
  body: unknown;
  headers: Record<string, string>;

  constructor(status: number, body?: unknown, headers: Record<string, string> = {}) {
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

export function refusal(status: number, message: string, headers?: Record<string, string>): Reply {
  const body = { message, documentation_url: 'https://docs.github.com/rest', status: String(status) };
  return new Reply(status, body, headers);
}

export const NOT_FOUND = refusal(404, 'Not Found');
export const RATE_LIMITED = refusal(403, 'API rate limit exceeded for user ID 1.', { 'x-ratelimit-remaining': '0' });

/** One page of a REST list, with its Link header. `wrap` is for a list that comes inside an object. */
export function paged<T>({ url }: Call, items: readonly T[], wrap = (page: T[]): unknown => page): Reply {
  const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), 100);
  const page = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', String(page + 1));
  const headers: Record<string, string> = page * size < items.length ? { link: `<${next}>; rel="next"` } : {};
  return new Reply(200, wrap(items.slice((page - 1) * size, page * size)), headers);
}

/** One page of 100 of a GraphQL connection. */
export function connection<T>(items: readonly T[], after: string | null = null) {
  const end = Number(after) + 100;
  const pageInfo = { hasNextPage: end < items.length, endCursor: items.length > 0 ? String(end) : null };
  return { nodes: items.slice(Number(after), end), pageInfo };
}

export type Server = Awaited<ReturnType<typeof openServer>>;

/** The newest route that fits answers, so a test can replace one. A route that returns undefined passes the call on. */
export async function openServer() {
  const routes: { pattern: RegExp; answer: (call: Call) => unknown }[] = [];
  const calls: (Call & { reply: Reply })[] = [];
  const dispatch = (call: Call): unknown => {
    if (call.headers.authorization?.split(' ')[1] !== TOKEN) return refusal(401, 'Bad credentials');
    for (const { pattern, answer } of routes) {
      const match = pattern.exec(`${call.method} ${call.url.pathname}`);
      if (!match) continue;
      for (const [name, part] of Object.entries(match.groups ?? {})) call.params[name] = decodeURIComponent(part);
      try {
        const result = answer(call);
        if (result !== undefined) return result;
      } catch (error) {
        if (error instanceof Reply) return error;
        throw error;
      }
    }
    return NOT_FOUND;
  };
  const { url } = await mockServer((request, response) => {
    const call = { ...request, url: new URL(request.url, API), body: JSON.parse(request.body || '{}'), params: {} };
    const result = dispatch(call);
    const reply = result instanceof Reply ? result : new Reply(200, result);
    calls.push({ ...call, reply });
    const isText = typeof reply.body === 'string';
    const type = isText ? 'text/plain' : 'application/json; charset=utf-8';
    response.writeHead(reply.status, { 'content-type': type, ...reply.headers });
    response.end(isText ? reply.body : JSON.stringify(reply.body));
  });

  /** `line` is such as `GET /repos/:owner/:name/issues`, in which `*` stands for anything. */
  const route = (line: string, answer: (call: Call) => unknown): void => {
    const source = line.replaceAll('*', '.*').replace(/:(\w+)/g, '(?<$1>[^/]+)');
    routes.unshift({ pattern: new RegExp(`^${source}$`), answer });
  };
  /** Answers the GraphQL queries whose text fits, with the `data` that `answer` returns. */
  const graphql = (query: RegExp, answer: (variables: Call['body'], call: Call) => unknown): void =>
    route('POST /graphql', (call) => {
      const data = query.test(call.body.query) ? answer(call.body.variables ?? {}, call) : undefined;
      return data === undefined || data instanceof Reply ? data : { data };
    });
  route('POST /graphql', ({ body }) => ({ errors: [{ message: `The stand-in has no answer to: ${body.query}` }] }));
  return { url, calls, route, graphql };
}
