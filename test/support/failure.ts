import { expect } from 'vitest';
import { DroverError, describeError, EXIT } from '../../src/system/errors.ts';

/** The exit status and the text that a command would end with, for an operation that is expected to fail. */
export function failureOf(operation: Promise<unknown>) {
  return operation.then(
    () => expect.fail('the operation succeeded'),
    (error) => {
      if (!(error instanceof DroverError)) throw error;
      return { status: EXIT[error.kind], stderr: describeError(error) };
    },
  );
}
