import Module from 'node:module';
import { claim, Records } from './record.ts';

interface Task {
  name: string;
  mode: string;
  fails?: boolean;
  tasks?: Task[];
  result?: { state: string; errors?: unknown[] };
}

interface Vitest {
  config: { root: string };
  state: { getFiles(): (Task & { filepath: string })[]; getUnhandledErrors(): unknown[] };
  report(event: string, ...args: unknown[]): Promise<void>;
}

interface Loaded {
  source?: string | Uint8Array | null;
}

/**
 * `--reporter` would replace the project's reporters. So a line is added to Vitest's main class as it is loaded, which
 * hands it to `follow`.
 */
export function hookVitest(): void {
  claim();
  Object.defineProperty(globalThis, Symbol.for('drover.vitest'), { value: follow });
  // Node 26 deprecates `register`. Its successor clashed with other loaders, such as Yarn's, in earlier versions.
  if (Number.parseInt(process.versions.node, 10) < 26) {
    const hooks = `export const load = async (url, context, next) => (${expose})(url, await next(url, context));`;
    Module.register?.(`data:text/javascript,${encodeURIComponent(hooks)}`);
  } else {
    (Module as unknown as { registerHooks(hooks: object): void }).registerHooks({
      load: (url: string, context: object, next: (url: string, context: object) => Loaded): Loaded =>
        expose(url, next(url, context)),
    });
  }
}

/** This also runs as text in another thread, so it may use nothing from around it. */
function expose(url: string, loaded: Loaded): Loaded {
  const source = url.includes('/vitest/dist/') && loaded.source ? Buffer.from(loaded.source).toString() : '';
  if (!/^(class Vitest|var Vitest = class) \{/m.test(source)) return loaded;
  return { ...loaded, source: `${source}\n;globalThis[Symbol.for('drover.vitest')]?.(Vitest);` };
}

function follow({ prototype }: { prototype: Vitest }): void {
  const { report } = prototype;
  let records: Records | undefined;
  // Vitest 3 sends each event under both its old and its new name.
  prototype.report = function (event: string, ...args: unknown[]): Promise<void> {
    if (!records && (event === 'onPathsCollected' || event === 'onTestRunStart')) {
      records = new Records();
      records.whole(this.config.root, 'fail');
    } else if (records && (event === 'onFinished' || event === 'onTestRunEnd')) {
      for (const file of this.state.getFiles()) recordTask(records, file.filepath, [], file);
      records.whole(this.config.root, this.state.getUnhandledErrors().length > 0 ? 'fail' : undefined);
      records = undefined;
    }
    return report.call(this, event, ...args);
  };
}

function recordTask(records: Records, file: string, names: string[], { mode, fails, tasks, result }: Task): void {
  const name = names.join(' > ');
  if (tasks) {
    // A file or suite has errors of its own when it does not load, or a hook fails.
    if (result?.errors?.length && names.length === 0) records.whole(file, 'fail');
    else if (result?.errors?.length) records.add({ file, name, status: 'fail' });
    for (const task of tasks) recordTask(records, file, [...names, task.name], task);
  } else if (result?.state === 'pass') records.add({ file, name, status: fails ? 'skip' : 'pass' });
  else records.add({ file, name, status: /^(skip|todo)$/.test(result?.state ?? mode) ? 'skip' : 'fail' });
}
