import { DateTime, type DurationLikeObject, Info, type Zone } from 'luxon';

/** A clock time this recently gone has passed; an earlier one means its next occurrence. */
const JUST_PAST = { hours: 1 };

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];
const UNITS = { w: 'weeks', d: 'days', h: 'hours', m: 'minutes', s: 'seconds' } as const;

// A line break may stand for a space or split a word, so breaks are dropped and every space is optional.
const EPOCH = /limit ?reached\|(\d{10})\b/i;
const LEAD = /(?:resets?|try ?again|retry(?:ing)?|continu(?:e|ing) ?automatically):? ?(?:at|on|in|after)? ?/gi;
const AMOUNT =
  /^(?:,? ?(?:and)? ?)(\d+(?:\.\d+)?)( ?(?:weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?)|[wdh]|m(?!s\b|o|il)|s(?!t))/i;
const DAY = new RegExp(
  `^(?:(?<weekday>${WEEKDAYS.join('|')})[a-z]*?(?:day)?,? ?|(?<tomorrow>tomorrow) ?)?` +
    `(?:(?<month>${MONTHS.join('|')})[a-z]*\\.? ?(?<day>\\d\\d?)(?:st|nd|rd|th)?(?:,? ?(?<year>20\\d\\d))?)?,? ?(?:at)? ?`,
  'i',
);
const CLOCK = /^(?<hour>\d\d?)(?::(?<minute>\d\d))?(?::\d\d)? ?(?<half>[ap]m)?/i;
const ZONE =
  /^ ?(?:\((?<named>UTC|[A-Za-z]+\/[\w/+ -]+)\)|\(?(?:GMT|UTC)(?<offset>[+-]\d\d?(?::\d\d)?)?|(?<short>[ECMP][SD]T)\b)/;

/**
 * When the cap that `message` announces ends, in epoch milliseconds; null when it does not say.
 * `now` is when the message was first seen. A time with no zone is in `hostZone`.
 */
export function resetTime(message: string, now: number, hostZone = 'system'): number | null {
  const text = message.replace(/\s*\n[\s┃│]*/g, '').replace(/\s+/g, ' ');
  const epoch = EPOCH.exec(text)?.[1];
  if (epoch) return Number(epoch) * 1000;
  for (const lead of text.matchAll(LEAD)) {
    const rest = text.slice(lead.index + lead[0].length);
    const time = afterWait(rest, now) ?? onClock(rest, now, hostZone);
    if (time?.isValid) return time.toMillis();
  }
  return null;
}

function afterWait(text: string, now: number): DateTime | null {
  const wait: DurationLikeObject = {};
  let rest = text;
  for (let amount = AMOUNT.exec(rest); amount; amount = AMOUNT.exec(rest)) {
    wait[UNITS[amount[2]?.trim()[0]?.toLowerCase() as keyof typeof UNITS]] = Number(amount[1]);
    rest = rest.slice(amount[0].length);
  }
  // In UTC a day is 24 hours, whatever the host's clocks do meanwhile.
  return rest === text ? null : DateTime.fromMillis(now, { zone: 'utc' }).plus(wait);
}

function onClock(text: string, now: number, hostZone: string): DateTime | null {
  const date = DAY.exec(text);
  const { weekday, tomorrow, month, day, year } = date?.groups ?? {};
  const afterDate = text.slice(date?.[0].length);
  const clock = clockOf(afterDate);
  if (!clock && !month) return null;
  const seen = DateTime.fromMillis(now, { zone: zoneOf(afterDate.slice(clock?.length ?? 0), hostZone) });
  const time = { hour: clock?.hour ?? 0, minute: clock?.minute ?? 0 };
  if (month) {
    const fields = { ...time, month: MONTHS.indexOf(month.toLowerCase()) + 1, day: Number(day) };
    const years = year ? [Number(year)] : [seen.year - 1, seen.year, seen.year + 1];
    const times = years.map((each) => DateTime.fromObject({ ...fields, year: each }, { zone: seen.zone }));
    return times.find((each) => year || each >= seen.minus({ months: 6 })) ?? null;
  }
  for (const days of tomorrow ? [1] : [-1, 0, 1, 2, 3, 4, 5, 6, 7]) {
    const candidate = seen.plus({ days }).startOf('day').set(time);
    const rightDay = !weekday || candidate.weekday === WEEKDAYS.indexOf(weekday.toLowerCase()) + 1;
    if (rightDay && candidate >= seen.minus(JUST_PAST)) return candidate;
  }
  return null;
}

function clockOf(text: string): { hour: number; minute: number; length: number } | null {
  const match = CLOCK.exec(text);
  const { hour, minute, half } = match?.groups ?? {};
  if (!match || (!minute && !half) || Number(hour) > (half ? 12 : 23) || Number(minute) > 59) return null;
  const afternoon = half?.toLowerCase() === 'pm' ? 12 : 0;
  return {
    hour: half ? (Number(hour) % 12) + afternoon : Number(hour),
    minute: Number(minute ?? 0),
    length: match[0].length,
  };
}

/** A zone that is named but unknown stays invalid: a guess could be hours out. */
function zoneOf(text: string, hostZone: string): Zone {
  const match = ZONE.exec(text);
  if (!match) return Info.normalizeZone(hostZone);
  const { named, offset = '', short } = match.groups ?? {};
  // RFC 2822 defines the North American abbreviations.
  if (short) return DateTime.fromRFC2822(`1 Jan 2000 00:00 ${short}`, { setZone: true }).zone;
  return Info.normalizeZone(named?.replaceAll(' ', '') ?? `UTC${offset}`);
}
