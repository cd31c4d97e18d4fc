"""A pytest plug-in that writes each test's result, in the form that record.ts describes."""
import os
import uuid
from json import dumps

import pytest

HOOKS = os.path.dirname(os.path.dirname(__file__))
WHOLE = '(as a whole)'


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # A test started this run, or it is one of xdist's workers, which report to the first.
    if os.environ.get('DROVER_IN_TEST') == HOOKS:
        yield
        return
    recorder = Recorder(early_config)
    early_config.pluginmanager.register(recorder, 'drover-recorder')
    if (yield).excinfo:
        recorder.write('', 'fail')


class Recorder:
    def __init__(self, config):
        self.root = str(getattr(config, 'rootpath', None) or config.rootdir)
        self.file = open(os.path.join(HOOKS, 'records', uuid.uuid4().hex + '.jsonl'), 'ab', buffering=0)
        self.outcomes = {}
        # Keeps the hooks from whatever the tests start.
        self.before = {name: os.environ.get(name, '') for name in ('DROVER_IN_TEST', 'PATH')}
        os.environ.update(DROVER_IN_TEST=HOOKS, PATH=self.before['PATH'].replace(HOOKS + '/bin:', ''))
        config.add_cleanup(self.close)

    def close(self):
        self.file.close()
        os.environ.update(self.before)

    def write(self, nodeid, status):
        path, _, name = nodeid.partition('::')
        line = {'id': nodeid, 'file': self.root + '/' + path, 'name': name or WHOLE}
        if status:
            line['status'] = status
        try:
            self.file.write(dumps(line).encode() + b'\n')
        except (OSError, ValueError):
            pass

    def pytest_sessionstart(self):
        # What has begun is failed until it ends, so that it stays so after a crash.
        self.write('', 'fail')

    def pytest_sessionfinish(self):
        self.write('', None)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.write(report.nodeid, 'fail' if report.failed else 'skip')

    def pytest_runtest_logstart(self, nodeid):
        self.write(nodeid, 'fail')

    def pytest_runtest_logreport(self, report):
        seen = self.outcomes.setdefault(report.nodeid, set())
        if report.failed:
            seen.add('fail')
        elif hasattr(report, 'context'):
            pass  # A subtest. One that is skipped does not skip its test.
        elif report.skipped or hasattr(report, 'wasxfail'):
            seen.add('skip')
        elif report.passed and report.when == 'call':
            seen.add('pass')

    def pytest_runtest_logfinish(self, nodeid):
        seen = self.outcomes.pop(nodeid, ())
        self.write(nodeid, next((status for status in ('fail', 'skip', 'pass') if status in seen), 'skip'))
