/** One message in an inbox file. Its `id` is set only if drover wrote it. */
export interface FiledMessage {
  id: string | null;
  ts: string;
  from: string;
  type: string;
  text: string;
}

/** ainb spreads a message over many lines and drover writes one, so the file is read as a stream of JSON objects. */
export function parseInbox(content: string): FiledMessage[] {
  // In both forms a message, and nothing inside one, starts with a brace at the start of a line.
  return content.split(/^(?=\{)/m).flatMap((piece) => {
    try {
      const { id, ts, from, to: _, type, payload, ...rest } = JSON.parse(piece);
      const body = payload ?? rest;
      const plain = typeof body.message === 'string' && (id !== undefined || Object.keys(body).length === 1);
      return {
        id: typeof id === 'string' ? id : null,
        ts: Date.parse(ts) ? new Date(ts).toISOString() : '',
        from: String(from ?? ''),
        type: String(type ?? 'status'),
        text: plain ? body.message : typeof body === 'string' ? body : JSON.stringify(body),
      };
    } catch {
      // Half written, or not a message.
      return [];
    }
  });
}
