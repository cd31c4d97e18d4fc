import { expect, test } from 'vitest';
import { parseAmount } from '../../src/cli/budget-options.ts';
import { describeError } from '../../src/system/errors.ts';

const refusal = (given) => {
  try {
    return `accepted ${JSON.stringify(parseAmount(given, '--budget'))}`;
  } catch (error) {
    return describeError(error);
  }
};

test.each([
  [20e6, ['20M', '20m', ' 20 M ', '20,000,000', '20_000_000', '20000000', '20M tokens', '20 million', '0.02B']],
  [1.5e6, ['1.5m', '1,500k', '1500K']],
  [500e3, ['500k', '.5M', '500 thousand tokens']],
])('%d tokens, as people type them', (tokens, forms) => {
  for (const form of forms) expect(parseAmount(form, '--budget'), form).toEqual({ tokens });
});

test.each([
  [15, ['$15', '15usd', '15 USD', 'USD 15', 'US$15', '15$', '$15.00', '15 dollars', '$ 15']],
  [1200, ['$1,200', '$1.2k']],
  [0.5, ['$0.50', '$.5']],
])('%d dollars, as people type them', (dollars, forms) => {
  for (const form of forms) expect(parseAmount(form, '--budget'), form).toEqual({ dollars });
});

// What bash leaves of $15, $5, $150, $1.50, $0.50, $1,200, $1.5k and $15000.
test.each(['5', true, '', '50', '.50', 'bash.50', ',200', '.5k', '5000'])(
  '%j names the shell as its cause',
  (given) => {
    expect(refusal(given)).toMatch(/--budget .* It takes tokens such as 20M.*A shell reads the \$1 of \$15.*15usd/s);
  },
);

test.each(['1,5M', '20.000.000', '-5M', '€15', '$20M tokens', '$0', '0', '1e6', '20MB', '9'.repeat(400), 'NaN'])(
  '%j is refused',
  (given) => expect(refusal(given)).toMatch(/--budget cannot be .* It takes/),
);

test('none is no budget, and a flag that is left out changes nothing', () => {
  expect([parseAmount('None', ''), parseAmount(undefined, '')]).toEqual([null, undefined]);
});
