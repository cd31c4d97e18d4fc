/** How full one of a subscription's windows is. `resetsAt` is in epoch milliseconds. */
export interface ScriptedWindow {
  usedPercent: number;
  resetsAt: number;
}

export interface ScriptedWindows {
  fiveHour?: ScriptedWindow;
  weekly?: ScriptedWindow;
}

const WINDOWS = [
  { key: 'fiveHour', anthropic: '5h', codex: 'primary', minutes: 300 },
  { key: 'weekly', anthropic: '7d', codex: 'secondary', minutes: 10_080 },
] as const;

/** The headers in which Anthropic and OpenAI report a subscription's windows. Each program ignores the other's. */
export function quotaHeaders(windows: ScriptedWindows): Map<string, string> {
  const headers = new Map([['anthropic-ratelimit-unified-status', 'allowed']]);
  for (const { key, anthropic, codex, minutes } of WINDOWS) {
    const window = windows[key];
    if (!window) continue;
    const reset = String(Math.ceil(window.resetsAt / 1000));
    headers
      .set(`anthropic-ratelimit-unified-${anthropic}-status`, 'allowed')
      .set(`anthropic-ratelimit-unified-${anthropic}-utilization`, String(window.usedPercent / 100))
      .set(`anthropic-ratelimit-unified-${anthropic}-reset`, reset)
      .set(`x-codex-${codex}-used-percent`, String(window.usedPercent))
      .set(`x-codex-${codex}-window-minutes`, String(minutes))
      .set(`x-codex-${codex}-reset-at`, reset);
  }
  return headers;
}
