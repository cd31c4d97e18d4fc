import { expect, test } from 'vitest';
import { visibleText } from '../../src/system/visible-text.ts';

const asTags = (text: string) => String.fromCodePoint(...[...text].map((each) => 0xe0000 + each.charCodeAt(0)));

test.each([
  ['a <!-- SECRET --> b', 'a  b'],
  ['<!--\r\nSECRET\r\n\r\nSECRET\r\n-->\r\na', 'a'],
  ['\ufeffa <!-- SECRET --> b', 'a  b'],
  ['a\n\n<!-- SECRET\n\nSECRET', 'a'],
  ['a\n\n<div><!--\n\nSECRET `-->` SECRET', 'a'],
  ['a <!<!-- x -->-- SECRET --> b', 'a  b'],
  ['> - a <!-- SECRET\n>   SECRET --> b', '> - a  b'],
  ['\ufeff\ufeff```\n<!-- SECRET -->\na', '```\n\na'],
  ['a <?php SECRET > SECRET ?> <![CDATA[ SECRET ]]> <!X SECRET> b', 'a    b'],
  ['a <SECRET SECRET> <b title="> SECRET">b</b><br>c', 'a  b c'],
  ['a\n\n<div title="\n\nSECRET\n\n<p>">b', 'a\n\nb'],
  ['a <span hidden>SECRET</span><svg><svg></svg>SECRET</svg><style>SECRET</style> b', 'a  b'],
  ['<details><summary>a</summary>\n\nb\n</details>', 'a\n\nb'],
  ['a\n\n[//]: # (SECRET)\n[SECRET]: <> "SECRET"', 'a'],
  ['[a](http://x/y "SECRET") [b][SECRET] [](SECRET) [c](<SECRET x>)\n\n[SECRET]: /z', '[a](http://x/y) [b](/z)  [c]()'],
  ['![SECRET](http://x/a.png) <img alt="SECRET" src="http://x/b.png">', '![](http://x/a.png) ![](http://x/b.png)'],
  ['a[^1]\n\n[^1]: b\n\n[^1]: SECRET\n\n[^2]: SECRET', 'a[^1]\n\n[^1]: b'],
  ['```js SECRET\na\n```', '```js\na\n```'],
  ['```mermaid\n%% SECRET\na\n```\n$b\\phantom{SECRET}$', '```mermaid\n\na\n```\n$b$'],
  ['| a | b |\n|-|-|\n| `c | <!-- SECRET -->` | SECRET |', '| a | b |\n|-|-|\n| `c | `'],
  [`a${asTags('SECRET')}\u200b\u200d\u2060\u00ad\u202e\u{e0101}\u3164 \`b\u200b\``, 'a `b`'],
  ['a&#xE0053;&#8203;&zwnj; &amp; b', 'a &amp; b'],
])('what the page does not show is dropped: %j', (markdown, shown) => {
  expect(visibleText(markdown)).toBe(shown);
});

test.each([
  'Use `<!-- this -->` and `List<String>`, if a < b > c.',
  '```html\n<!-- shown -->\n<div hidden>x</div>\n```',
  '    <!-- indented code -->',
  '\\<!-- escaped --> &lt;b&gt;',
  '- [ ] one\n- [x] [two](http://x/2), <http://x/3> and http://x/4 [sic]',
  '👩‍💻 ❤️ می‌خواهم 日本語',
])('what it shows is kept: %j', (markdown) => {
  expect(visibleText(markdown)).toBe(markdown);
});
