import type { CSSProperties, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { applyCodes, PLAIN, type Style } from '../../providers/screens/styles.ts';
import type { Screen } from '../../reports/live.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds the one kind of escape that a screen keeps
const STYLE = /\x1b\[([\d;:]*)m/;

/** An agent's screen, as text. It holds still while a part of it is selected, or a redraw would drop the selection. */
export function LiveScreen({ screen }: { screen: Screen }): VNode {
  const element = useRef<HTMLPreElement>(null);
  const [pressed, setPressed] = useState(false);
  const [selected, setSelected] = useState(false);
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    document.addEventListener('selectionchange', () => setSelected(isSelected(element.current)), { signal });
    for (const name of ['pointerup', 'pointercancel']) addEventListener(name, () => setPressed(false), { signal });
    return () => ended.abort();
  }, []);
  const shown = useRef(screen);
  if (!pressed && !selected) shown.current = screen;
  const { lines, width } = shown.current;
  const text = useMemo(() => lines.map((line) => [spansOf(line), '\n']), [lines]);
  return (
    <div class="viewer">
      <div class="screen" onPointerDown={({ button }) => setPressed(button === 0)}>
        <pre ref={element} style={{ '--columns': width }}>
          {text}
        </pre>
      </div>
      {selected && <span class="pill tone-blocked">Paused while text is selected</span>}
    </div>
  );
}

function isSelected(element: HTMLElement | null): boolean {
  const selection = getSelection();
  return Boolean(element && selection && !selection.isCollapsed && selection.containsNode(element, true));
}

function spansOf(line: string): VNode[] {
  let style = PLAIN;
  return line.split(STYLE).flatMap((part, index) => {
    if (index % 2 === 0) return part === '' ? [] : <span style={cssOf(style)}>{part}</span>;
    style = applyCodes(style, part);
    return [];
  });
}

function cssOf({ bold, dim, italic, reverse, color, background }: Style): CSSProperties {
  const hex = (rgb: number): string => `#${rgb.toString(16).padStart(6, '0')}`;
  const paper = background === null ? 'var(--paper)' : hex(background);
  // The program may have chosen its colours for a light terminal.
  const tooDark = color !== null && background === null && brightness(color) < 90;
  const plain = background !== null && brightness(background) > 140 ? 'var(--paper)' : 'var(--pen)';
  const pen = color === null ? plain : tooDark ? `color-mix(in srgb, ${hex(color)} 55%, white)` : hex(color);
  return {
    color: reverse ? paper : pen,
    backgroundColor: reverse ? pen : paper,
    ...(bold && { fontWeight: 700 }),
    ...(italic && { fontStyle: 'italic' }),
    ...(dim && { opacity: 0.6 }),
  };
}

/** From 0 to 255, as the eye sees it. */
function brightness(rgb: number): number {
  return 0.3 * (rgb >> 16) + 0.59 * ((rgb >> 8) & 255) + 0.11 * (rgb & 255);
}
