// The commands of the screens named `blocked--script` and `blocked--heredoc`.

export const SCRIPT = `python3 - <<'E'
import os
if os.sep:
    print("wait in 30 seconds (5s)")

\tprint("tab │ ── ⠋  two")${'   '}
print("${'long word '.repeat(22)}${'x'.repeat(170)}")
E`;

export const LINES = Array.from({ length: 70 }, (_, index) => `  line ${index + 1}\n`).join('');
export const HEREDOC = `cat > tall.txt <<'E'\n${LINES}E`;
