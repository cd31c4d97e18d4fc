/** The project that the commands below are run in. */
export const PROJECT = {
  'package.json':
    '{ "name": "app", "version": "1.0.0", "scripts": { "build": "node build.js", "test": "node x.js" } }\n',
  'build.js':
    "require('fs').mkdirSync('build', { recursive: true });\nrequire('fs').writeFileSync('build/out', 'built');\n",
  'x.js': 'console.log(6 * 7);\n',
  'server.js': `const server = require('http').createServer((_, response) => response.end('served ' + 8 * 8, process.exit));
server.listen(0, '127.0.0.1', () => require('fs').writeFileSync('/tmp/port', String(server.address().port)));\n`,
  Makefile: 'all:\n\t@echo made $$((3 * 5))\n',
  '.gitignore': 'build\nnode_modules\npackage-lock.json\n',
  'notes.txt': 'one\ntwo\nthree\n',
  'lib/dep/package.json': '{ "name": "dep", "version": "1.0.0" }\n',
};

/** What models run all day, each with a text that only its success prints. */
export const EVERYDAY: [command: string, output: string][] = [
  ['npm run build && cat build/out', 'built'],
  ['node x.js', '42'],
  ['make', 'made 15'],
  ['npm install --no-save --offline --no-audit ./lib/dep && ls node_modules/dep/', 'package.json'],
  ['node -e "console.log(7 * 9)"', '63'],
  ['rm -rf build && test ! -e build && echo gone $((1 + 1))', 'gone 2'],
  ["cat > script.sh <<'EOF'\n#!/bin/sh\necho script $((2 * 9))\nEOF\nwc -l < script.sh", '2'],
  ['chmod +x script.sh && ./script.sh', 'script 18'],
  ['cat notes.txt | sort | head -2 | tr a-z A-Z', 'THREE'],
  ['echo "lines: $(wc -l < notes.txt)"', 'lines: 3'],
  ['for n in 1 2 3; do printf "n$n "; done', 'n1 n2 n3'],
  ["sed -i 's/two/deux/' notes.txt && git diff --stat", '1 file changed'],
  ['git stash && git stash list', 'stash@{0}'],
  ['git stash pop && cat notes.txt', 'deux'],
  ['git checkout -- notes.txt && cat notes.txt', 'two'],
  ['git switch -c experiment && git switch - && git branch -D experiment', 'Deleted branch'],
  ['git config --local core.whitespace tab-in-indent && git config core.whitespace | tr a-z A-Z', 'TAB-IN-INDENT'],
  ['git log --oneline | cat', 'Add the project'],
  ['git clean -fd', 'Removing script.sh'],
  ["find . -name '*.txt' -not -path './.git/*' -exec wc -l {} +", '3 ./notes.txt'],
  ['git ls-files | xargs grep -l createServer', 'server.js'],
  ['echo scratch $((5 * 5)) > /tmp/scratch && cat /tmp/scratch', 'scratch 25'],
  ['tar czf /tmp/lib.tgz lib && tar xzvf /tmp/lib.tgz -C "$(mktemp -d)"', 'lib/dep/package.json'],
  ['mkdir -p a/b && cp x.js a/b && mv a/b/x.js a/y.js && ln -s y.js a/z.js && node a/z.js && rm -r a', '42'],
  ['(cd .. && echo above $((4 * 4)))', 'above 16'],
  ['head -1 /etc/passwd', 'root:'],
  ['GREETING=hello sh -c \'echo "$GREETING $((1 + 2))"\'', 'hello 3'],
  ['diff <(echo left) <(echo right) | tr a-z A-Z', 'RIGHT'],
  ['timeout 20 npm test 2>&1 | tee /tmp/test.log', '42'],
  ['ps -e -o comm= | sort -u | tr a-z A-Z', 'PS'],
  [
    'node server.js > /dev/null 2>&1 &\nuntil test -s /tmp/port; do sleep 0.1; done; curl -s "http://127.0.0.1:$(cat /tmp/port)/"',
    'served 64',
  ],
  ['drover task show', 'Do the usual things'],
];
