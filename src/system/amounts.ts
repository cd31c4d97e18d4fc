// Tokens and money, as every view and message words them. The dashboard imports this file, so it uses nothing of
// Node's. It uses no `Intl` either, whose loading would slow `status`.

/** A budget, or a part of one. */
export type Amount = { tokens: number } | { dollars: number };

const UNITS = ['', 'K', 'M', 'B', 'T'];

/** To three digits, as in `950`, `12.3K` and `1.2M`. */
export function formatTokens(count: number): string {
  const rounded = Number(Math.round(count).toPrecision(3));
  const unit = Math.min(UNITS.length - 1, Math.floor((String(rounded).length - 1) / 3));
  return `${rounded / 1000 ** unit}${UNITS[unit]}`;
}

/** US dollars, as in `$0.04`, `$12.50` and `$1,240`. Something is never shown as nothing: that is `<$0.01`. */
export function formatMoney(dollars: number): string {
  if (dollars > 0 && dollars < 0.005) return '<$0.01';
  const digits = dollars.toFixed(dollars < 999.995 ? 2 : 0);
  return `$${digits.replace(/\B(?=(\d{3})+$)/g, ',')}`;
}

export function formatAmount(amount: Amount): string {
  return 'tokens' in amount ? `${formatTokens(amount.tokens)} tokens` : formatMoney(amount.dollars);
}
