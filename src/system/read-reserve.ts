/** More would leave no room to work in. */
const MOST = 90;

/** A reserve as a person writes it, in percent; 0 for none. Else a string, which says what was expected. */
export function readReserve(text: string): number | string {
  const plain = text.normalize('NFKC').trim();
  if (/^(none|off)$/i.test(plain)) return 0;
  const [, digits, sign] = /^(\d{0,3}[.,]?\d{1,3})\s*(%?)$/.exec(plain) ?? [];
  const percent = Number(digits?.replace(',', '.'));
  if (!(percent <= MOST)) return `the part to leave unused, from 0% to ${MOST}%, or none`;
  if (sign || percent === 0 || percent > 1) return percent;
  return `a percent sign here, to tell ${percent}% from ${Math.round(percent * 100)}%`;
}
