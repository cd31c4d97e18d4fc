import { Option } from 'commander';
import type { Budgets } from '../store/tables/budgets.ts';
import type { Amount } from '../system/amounts.ts';
import { DroverError } from '../system/errors.ts';
import { mayHaveLostDollars, readAmount } from '../system/read-amount.ts';

/** True for a flag with no value, which is what a shell leaves of `--budget $5`. */
export interface BudgetOptions {
  budget?: string | true;
  taskBudget?: string | true;
}

export function budgetOption(flag: '--budget' | '--task-budget', description: string): Option {
  // A missing value is let through, so that `parseAmount` can name its cause.
  return Object.assign(new Option(`${flag} <amount>`, description), { required: false, optional: true });
}

export function budgetsOf({ budget, taskBudget }: BudgetOptions): Budgets {
  return { budget: parseAmount(budget, '--budget'), taskBudget: parseAmount(taskBudget, '--task-budget') };
}

export function parseAmount(given: string | true | undefined, what: string): Amount | null | undefined {
  if (given === undefined) return undefined;
  const text = given === true ? '' : given;
  const amount = readAmount(text);
  if (typeof amount !== 'string') return amount;
  const shell = `A shell reads the $1 of $15 as a variable, and leaves 5. For dollars, write 15usd, or '$15' in single quotes.`;
  const got = text === '' ? 'was given nothing' : `cannot be ${JSON.stringify(text.slice(0, 40))}`;
  throw new DroverError('usage', `${what} ${got}. It takes ${amount}.`, ...(mayHaveLostDollars(text) ? [shell] : []));
}
