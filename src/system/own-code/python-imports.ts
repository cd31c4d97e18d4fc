/**
 * A Python module that makes an interpreter import the workspace's code where it would import the checkout's. It works
 * at start-up and on any interpreter, so nothing in the owner's environment is changed. CHECKOUT, WORKSPACE and KEPT
 * are put before it.
 */
export const PYTHON_IMPORTS = `
import os, site, sys
from importlib import machinery

_done = set()


def inside(folder, path):
    return (path + os.sep).startswith(folder + os.sep)


def moved(path):
    """The workspace's counterpart of a path to the checkout's code; otherwise None."""
    if not isinstance(path, str) or not os.path.isabs(path):
        return None
    real = os.path.realpath(path)
    if not inside(CHECKOUT, real) or 'site-packages' in real[len(CHECKOUT):].split(os.sep):
        return None
    # An environment, and the workspace itself, may be in the checkout without being its code.
    for folder in map(os.path.realpath, KEPT + [sys.prefix, sys.base_prefix]):
        if folder != CHECKOUT and inside(CHECKOUT, folder) and inside(folder, real):
            return None
    return WORKSPACE + real[len(CHECKOUT):]


def folder_finder(path):
    """Whoever adds a folder of the checkout to the search path, and whenever, gets the workspace's folder."""
    target = moved(path)
    if target is None:
        raise ImportError
    return machinery.FileFinder(
        target,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def redirect_finder(finder):
    """Some editable installs bring a finder that knows the checkout's files by name."""
    find = finder.find_spec

    def find_spec(name, path=None, target=None):
        from importlib.util import spec_from_file_location
        spec = find(name, path, target)
        file = spec and moved(spec.origin)
        if not file:
            return spec
        return spec_from_file_location(name, file) if os.path.exists(file) else None

    finder.find_spec = find_spec
    mapping = getattr(sys.modules.get(finder.__module__), 'MAPPING', {})
    mapping.update({name: moved(path) or path for name, path in mapping.items()})


def installed_copies(folder):
    """What "pip install ." has copied from the checkout into this folder: each name, and its project in the workspace."""
    for entry in os.listdir(folder):
        origin = os.path.join(folder, entry, 'direct_url.json')
        if not entry.endswith('.dist-info') or not os.path.exists(origin):
            continue
        with open(origin, encoding='utf-8') as file:
            text = file.read()
        if '"dir_info"' not in text or '"editable": true' in text or '"editable":true' in text:
            continue
        from urllib.parse import unquote
        project = moved(unquote(text.partition('"file://')[2].partition('"')[0]))
        if project:
            with open(os.path.join(folder, entry, 'RECORD'), encoding='utf-8') as file:
                for line in file:
                    yield line.split(',')[0].split('/')[0].partition('.py')[0], project


class CopyFinder:
    """Finds the source of such a copy, unless the workspace has installed its own."""

    def __init__(self, folder, projects):
        self.folder, self.projects = folder, projects

    def find_spec(self, name, path=None, target=None):
        if name not in self.projects:
            return None
        sources = [os.path.join(self.projects[name], part) for part in ('src', 'lib', 'python', '')]
        before = sys.path[:sys.path.index(self.folder)] if self.folder in sys.path else []
        spec = machinery.PathFinder.find_spec(name, before + sources)
        if spec is None:
            raise ModuleNotFoundError("No module named %r in %s" % (name, self.projects[name]), name=name)
        # Other projects may have parts of a namespace package.
        if spec.origin is None and self.folder in sys.path:
            sys.path[len(before):len(before)] = [each for each in sources if os.path.isdir(os.path.join(each, name))]
            return None
        return spec


def first_time(key):
    new = key not in _done
    _done.add(key)
    return new


def redirect():
    if first_time('hook'):
        sys.path_hooks.insert(0, folder_finder)
    for path in list(sys.path):
        target = moved(path)
        if target:
            # The checkout's entry stays behind it, for the .egg-info that git does not have.
            sys.path_importer_cache.pop(path, None)
            if target not in sys.path:
                sys.path.insert(sys.path.index(path), target)
        elif path.endswith(('site-packages', 'dist-packages')) and os.path.isdir(path) and first_time(path):
            projects = dict(installed_copies(path))
            if projects:
                sys.meta_path.insert(0, CopyFinder(path, projects))
    for finder in sys.meta_path:
        if 'editable' in getattr(finder, '__module__', '') and first_time(id(finder)):
            redirect_finder(finder)


def add_owners_packages(folders):
    if first_time('packages'):
        for folder in filter(os.path.isdir, folders):
            site.addsitedir(folder)
        redirect()
`;

/** Python imports this from PYTHONPATH when it starts, which reaches an interpreter that is named by its path. */
export const SITE_CUSTOMIZE = `
import os, sys

if sys.version_info >= (3, 6):
    import _drover_imports
    from importlib import machinery, util

    _drover_imports.redirect()
    # This file hides the interpreter's own.
    _others = [path for path in sys.path if not os.path.exists(os.path.join(path, '_drover_imports.py'))]
    _spec = machinery.PathFinder.find_spec('sitecustomize', _others)
    if _spec and _spec.loader:
        _spec.loader.exec_module(util.module_from_spec(_spec))
`;
