import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type Lab, openLab } from '../support/lab.ts';
import { asOwner, commitProject, verifierOf } from '../support/projects.ts';
import { DONE, ending, workers } from '../support/workers.ts';

/** Debian's, which has pip, setuptools, wheel and pytest without a registry. */
const PYTHON = '/usr/bin/python3';
const INSTALL = 'install --quiet --no-index --no-build-isolation';

/** A package with a module that the worker changes, one that it deletes, and a command. */
function project(name: string, folder: string, build: 'pyproject' | 'setup.py') {
  const under = folder === '' ? '' : 'src';
  const manifest = {
    pyproject: `[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"
[project]\nname = "${name}"\nversion = "1.2"\nscripts = { ${name} = "${name}:main" }
[tool.setuptools]\npackages = ["${name}"]\npy-modules = ["${name}_old"]\n${under && 'package-dir = { "" = "src" }'}`,
    'setup.py': `from setuptools import setup
setup(name="${name}", version="1.2", packages=["${name}"], py_modules=["${name}_old"], package_dir={"": "src"},
      entry_points={"console_scripts": ["${name} = ${name}:main"]})`,
  }[build];
  const code = (whose: string) => `def main():\n    print("${name} of the ${whose}")\n`;
  const [main, ...deleted] = [`${name}/__init__.py`, `${name}/old.py`, `${name}_old.py`].map((file) =>
    join(name, under, file),
  );
  return {
    files: {
      [join(name, build === 'pyproject' ? 'pyproject.toml' : build)]: manifest,
      [main as string]: code('owner'),
      ...Object.fromEntries(deleted.map((file) => [file, ''])),
    },
    changes: { [main as string]: code('worker'), ...Object.fromEntries(deleted.map((file) => [file, null])) },
  };
}

const IGNORED = { '.gitignore': '*.egg-info/\nbuild/\n__pycache__/\n.venv/\n.pytest_cache/\n' };

function makeVenv(lab: Lab, path: string) {
  asOwner(lab, `${PYTHON} -m venv --without-pip --system-site-packages ${path}`);
  const script = `#!${path}/bin/python\nimport sys, pytest\nsys.exit(pytest.console_main())\n`;
  lab.write(`${path}/bin/pytest`, script, 0o755);
  return `${path}/bin/python -m pip ${INSTALL}`;
}

function activate(lab: Lab, venv: string) {
  Object.assign(lab.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${lab.env.PATH}` });
}

test("however a package is installed from the checkout, verify imports the workers' version and no deleted module", async () => {
  const lab = await openLab();
  const kinds = {
    pth: project('pth', 'src', 'pyproject'),
    finder: project('finder', '', 'pyproject'),
    egglink: project('egglink', 'src', 'setup.py'),
    copied: project('copied', 'src', 'pyproject'),
  };
  const names = Object.keys(kinds);
  const probe = `import importlib, importlib.metadata, sys
for name in ${JSON.stringify(names)}:
    importlib.import_module(name).main()
    assert importlib.metadata.version(name) == "1.2"
    for deleted in (name + ".old", name + "_old"):
        try: print("found", importlib.import_module(deleted).__file__)
        except ModuleNotFoundError: pass
`;
  const all = (part: 'files' | 'changes') => Object.assign({}, ...Object.values(kinds).map((kind) => kind[part]));
  commitProject(lab, { ...IGNORED, ...all('files'), 'checks/probe.py': probe });
  const venv = join(lab.dir, 'venv');
  asOwner(lab, `${makeVenv(lab, venv)} -e pth -e finder -e egglink ./copied`);
  expect(asOwner(lab, `ls ${venv}/lib/*/site-packages`)).toMatch(
    /pth-1\.2\.pth.*finder_1_2_finder\.py.*egglink\.egg-link/s,
  );
  activate(lab, venv);
  expect(asOwner(lab, 'python checks/probe.py')).toContain(`found ${lab.repo}/finder/finder_old.py`);

  const verify = await verifierOf(lab, all('changes'), { permissions: 'sandbox' });
  const ways = [
    'python checks/probe.py',
    'PYTHONPATH=checks python checks/probe.py',
    `${venv}/bin/python checks/probe.py`,
    'python -I checks/probe.py',
    `unset PYTHONPATH; ${names.join('; ')}`,
  ];
  const once = names.map((name) => `${name} of the worker`).join('\n');
  expect(await verify(ways.join('\n'))).toBe(ways.map(() => once).join('\n'));
});

test('a .venv in the checkout, which is not activated, has its place in the workspace and is no uncommitted work', async () => {
  const lab = await openLab();
  const { files, changes } = project('app', 'src', 'pyproject');
  commitProject(lab, { ...IGNORED, ...files, '.worktreeinclude': '.venv\n' });
  asOwner(lab, `${makeVenv(lab, join(lab.repo, '.venv'))} -e app`);
  const verify = await verifierOf(lab, changes);
  const ways = ['app', '.venv/bin/app', `${lab.repo}/.venv/bin/app`, '. .venv/bin/activate && app'];
  const output = await verify(`unset PYTHONPATH; ${ways.join('; ')}; git status --short`);
  expect(output).toBe(ways.map(() => 'app of the worker').join('\n'));
});

test.for(['sandbox', 'edits'])(
  "under %s, a worker installs into an environment of its own, and its syntax error is not verified against the owner's code",
  async (permissions) => {
    const steps = [
      `pip ${INSTALL} ./extra -e app && extra`,
      'echo "def main(:" > app/src/app/__init__.py && ! pytest -q && git commit -qam Break',
    ];
    const rejections: string[] = [];
    const { script } = workers({
      Work: ({ turn, text }) => {
        if (turn === 1) return [...steps, DONE].join(' && ');
        rejections.push(text);
        return `echo "def main(): pass" > app/src/app/__init__.py && git commit -qam Mend && ${DONE}`;
      },
    });
    const lab = await openLab({ script });
    const tests = { 'tests/test_app.py': 'import app\ndef test_main(): app.main()\n' };
    commitProject(lab, {
      ...IGNORED,
      ...project('app', 'src', 'pyproject').files,
      ...project('extra', 'src', 'pyproject').files,
      ...tests,
    });
    const venv = join(lab.dir, 'venv');
    asOwner(lab, `${makeVenv(lab, venv)} -e app`);
    activate(lab, venv);
    const owners = () => asOwner(lab, `find ${venv} -type f ! -name '*.pyc' -exec cksum {} + | sort`);
    const before = owners();

    const flags = ['--permissions', permissions, '--verify-cmd', 'pytest -q'];
    await lab.swarm('- [ ] Work', '--agents', '1', '--no-leader', ...flags);
    expect(await ending(lab)).toMatchObject({ status: 0, report: { verify_status: 'pass' } });
    expect(rejections).toEqual([expect.stringContaining('SyntaxError')]);
    expect(owners()).toBe(before);
  },
);
