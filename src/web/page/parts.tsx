import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Tone } from '../../reports/activity.ts';

export function Pill({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`pill tone-${tone}`}>{children}</span>;
}

export function Command({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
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
