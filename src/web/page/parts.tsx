import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Tone } from '../../reports/activity.ts';

export function Pill({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`pill tone-${tone}`}>{children}</span>;
}

/** The demo has a home of its own, which no command that a person runs would reach. */
const IS_DEMO = document.documentElement.hasAttribute('data-demo');

/** A command for a person to run. */
export function Command({ text }: { text: string }): VNode | null {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  if (IS_DEMO) return null;
  return (
    <div class="command">
      <code>{text}</code>
      {isSecureContext && (
        <button type="button" class="quiet" onClick={copy}>
          {copied ? 'Copied' : 'Copy'}
        </button>
      )}
    </div>
  );
}

export function Filter({ of, text, onInput }: { of: string; text: string; onInput(text: string): void }): VNode {
  return (
    <input
      type="search"
      aria-label={`Filter ${of}`}
      placeholder={`Filter ${of}`}
      value={text}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}

/** The first `most` items, and a button for the rest; it is null when there are no more. */
export function useFolded<Item>(items: readonly Item[], most: number): [readonly Item[], VNode | null] {
  const [open, setOpen] = useState(false);
  if (items.length <= most) return [items, null];
  const button = (
    <button type="button" class="quiet more" onClick={() => setOpen(!open)}>
      {open ? 'Show fewer' : `Show all ${items.length}`}
    </button>
  );
  return [open ? items : items.slice(0, most), button];
}
