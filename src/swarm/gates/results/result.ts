export interface TestResult {
  /** Where it is, from the repository's top: a file, or a folder. Empty for the top itself, or if a report names none. */
  file: string;
  /** Its name within that, after the names of the suites around it. Two tests may share one. */
  name: string;
  /** A test that is expected to fail, or is still to do, counts as skipped. */
  status: 'pass' | 'fail' | 'skip';
}

/** How a test is shown to workers and people. */
export function nameOf({ file, name }: TestResult): string {
  return file ? `${file}: ${name}` : name;
}

/**
 * The name of a result that stands for a whole file or package: it did not load or compile, its process ended early or
 * failed outside any test, or it was skipped. A plain script under `node --test` can also pass under this name.
 */
export const WHOLE = '(as a whole)';
