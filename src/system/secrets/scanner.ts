import { rules } from '@secretlint/secretlint-rule-preset-recommend';

/** As much of secretlint's interface for rules as these use. */
interface Rule {
  meta: { id: string };
  create(
    context: {
      createTranslator(): (id: string, data: Record<string, string>) => string[];
      report(finding: { message: string[] }): void;
    },
    options: object,
  ): { file(source: { content: string }): void };
}

/** The first would let a line of output turn the scan off. The others take a whole URL, and `known.ts` its password. */
const LEFT_OUT = /-(filter-comments|basicauth|database-connection-string)$/;

const RULES = (rules as unknown as Rule[]).filter(({ meta }) => !LEFT_OUT.test(meta.id));

/** Stripe's, Google's, GitLab's, Hugging Face's and xAI's, which those rules lack. */
const MORE_TOKENS =
  /(?<![\w+/-])(?:[sr]k_live_[A-Za-z\d]{24,99}|AIza[\w-]{35}|glpat-[\w-]{20,99}|hf_[A-Za-z]{34}|xai-[A-Za-z\d]{80})(?![\w+/-])/g;

/**
 * The tokens and keys that secretlint's recommended rules find in this text. The rules are called without secretlint's
 * own runner, since the ranges that it reports are not always the secret's: each rule's message has the value itself.
 */
export function scan(content: string): string[] {
  const found = new Set<string>(content.match(MORE_TOKENS));
  const context: Parameters<Rule['create']>[0] = {
    createTranslator: () => (_, data) => Object.values(data),
    report({ message }) {
      for (const value of message) if (content.includes(value)) found.add(value);
    },
  };
  for (const rule of RULES) rule.create(context, {}).file({ content });
  return [...found];
}
