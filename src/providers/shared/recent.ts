const LIMIT = 2000;

/** A cache for a process that runs for weeks: past a limit, it forgets what was stored longest ago. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    this.#values.delete(key);
    this.#values.set(key, value);
    const [oldest] = this.#values.keys();
    if (this.#values.size > LIMIT && oldest !== undefined) this.#values.delete(oldest);
  }
}
