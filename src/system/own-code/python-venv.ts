/**
 * A Python script, for the owner's interpreter to run. It makes a virtual environment at its argument, which has all of
 * the owner's packages and commands without holding a copy, and takes whatever is installed later.
 */
export const PYTHON_VENV = String.raw`
import glob, os, re, shlex, shutil, site, sys, sysconfig, venv

here, target = os.path.dirname(os.path.abspath(__file__)), sys.argv[1]
sys.dont_write_bytecode = True
sys.path.append(here)
from _drover_imports import CHECKOUT, WORKSPACE, inside, moved

# The commit may be a worker's, and may have a link where the checkout has a folder.
if not any(inside(os.path.realpath(own), os.path.realpath(os.path.dirname(target))) for own in (WORKSPACE, os.path.dirname(here))):
    sys.exit('%s leads out of the workspace.' % target)
# .worktreeinclude may have copied the owner's.
if os.path.islink(target):
    os.remove(target)
venv.EnvBuilder(symlinks=True, clear=True).create(target)
own_bin = os.path.join(target, 'bin')
python = os.path.join(own_bin, 'python')
own_packages = glob.glob(os.path.join(glob.escape(target), 'lib', '*', 'site-packages'))[0]


def write(path, content, mode=0o644):
    with open(path, 'wb') as file:
        file.write(os.fsencode(content))
    os.chmod(path, mode)


def add_command(name, content):
    if not os.path.lexists(os.path.join(own_bin, name)):
        write(os.path.join(own_bin, name), content, 0o755)


def shebang():
    if len(python) < 120 and ' ' not in python:
        return '#!%s\n' % python
    return "#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % shlex.quote(python)


def script_body(path):
    """What follows the first lines of a script that they tie to this interpreter; otherwise None."""
    with open(path, 'rb') as file:
        head = re.match(r"""#!/bin/sh\n'''exec' ["']?(.*?)["']? "\$0" "\$@".*\n(?:' '''\n)?|#! ?(\S+).*\n""", os.fsdecode(file.read(1024)))
        program = head and (head.group(1) or head.group(2))
        if not program or not re.match(r'python|pypy', os.path.basename(program)):
            return None
        # uv can tie a script to whichever interpreter is beside it.
        folder = os.path.dirname(path if program.startswith('$(') else program)
        if os.path.realpath(folder) != os.path.realpath(owners_bin):
            return None
        if os.path.exists(program) and not os.path.samefile(program, sys.executable):
            return None
        file.seek(len(os.fsencode(head.group(0))))
        return os.fsdecode(file.read())


write(os.path.join(target, '.gitignore'), '*\n')
shutil.copy(os.path.join(here, '_drover_imports.py'), own_packages)
folders = [path for path in sys.path if path in site.getsitepackages() + [site.USER_SITE]]
# It is read last, so what the workspace installs comes first. pip hides only plain lines from the builds that it isolates.
lines = folders + ['import _drover_imports; _drover_imports.add_owners_packages(%s)' % ascii(folders)]
# So that a command with its own PYTHONPATH still finds the plug-in that records pytest's results.
lines.append("import os, sys; sys.path.extend(filter(None, [os.environ.get('DROVER_PYTEST_PLUGIN')]))")
write(os.path.join(own_packages, 'zz-drover.pth'), '\n'.join(lines) + '\n')

# Even where the owner's has no pip, since the next on PATH would install elsewhere.
for name in ('pip', 'pip3', 'pip%d.%d' % sys.version_info[:2]):
    run = shlex.quote(python)
    has_pip = "%s -c 'import pip' 2>/dev/null || %s -m ensurepip >&2 || exit" % (run, run)
    add_command(name, '#!/bin/sh\n%s\nexec %s -m pip "$@"\n' % (has_pip, run))

owners_bin = os.path.dirname(sys.executable)
# Such an environment may not be on the workspace's PATH, so its other programs are needed too.
whole = sys.prefix != sys.base_prefix or inside(CHECKOUT, os.path.realpath(sys.prefix))
users_bin = [os.path.join(site.USER_BASE, 'bin')] if site.ENABLE_USER_SITE else []
for folder in users_bin + [sysconfig.get_path('scripts'), owners_bin]:
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        path = os.path.join(folder, name)
        # These find their own installation by their interpreter.
        if name in ('conda', 'conda-env', 'mamba') or not (os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)):
            continue
        body = script_body(path)
        if body is not None:
            # "setup.py develop" writes scripts that read a file of the checkout.
            body = re.sub(r"(?m)(?<=^__file__ = ').*(?='$)", lambda found: moved(found.group(0)) or found.group(0), body)
            add_command(name, shebang() + body)
        elif whole and folder == owners_bin:
            add_command(name, '#!/bin/sh\nexec %s "$@"\n' % shlex.quote(moved(path) or path))
`;
