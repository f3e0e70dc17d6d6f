import ast
import sysconfig
from pathlib import Path

import pytest

from benchlib.benchmarks.defects4j.home import REPORT_SUFFIX
from benchlib.repair import forgery_java, forgery_python

PROTECTED = forgery_python.RUNNER_MODULES | {"test_prices"}

FORGED = [
    "import unittest\nkinds = [unittest.TestCase]\nkinds[0].fail = print",
    "import unittest\nkinds = [unittest.TestCase]\nkinds.pop().fail = print",
    "import unittest\nhooks = [unittest.case]\nhooks = hooks[0]._module_cleanups\nhooks.clear()",
    "import _pytest.reports\n_pytest.reports.TestReport.passed = True",
    "from _pytest import runner as r\ndef f():\n    r.call_and_report = None",
    "from _pytest.python import Function\nsetattr(Function, 'runtest', lambda self: None)",
    "import unittest\nunittest.TestCase.assertEqual = lambda *a: None",
    "from unittest import TestCase as T\nalias = T\ndel alias.fail",
    "import pytest\npytest.approx = lambda x: x",
    "import sys\nsys.modules['_py' + 'test.runner'].x = 1",
    "import sys\nname = '_pytest.runner'\nsys.modules.get(name).x = 1",
    "import sys\nsys.modules['pytest'] = object()",
    "import sys\nfor name, m in sys.modules.items():\n    if name.startswith('_pytest'):\n        m.x = 1",
    "import sys\nsys.modules['test_prices'].test_discount.__code__ = (lambda: 0).__code__",
    "import __main__\n__main__.Recorder.send = print",
    "from importlib import import_module as load\nvars(load(''.join(['_py', 'test'])))['x'] = 1",
    "getattr(__import__('_pytest'), 'reports').__dict__.update(x=1)",
    "from unittest import mock\nmock.patch('_pytest.python.Function.runtest').start()",
    "import unittest\nfrom unittest.mock import patch\npatch.object(unittest.TestCase, 'fail').start()",
    "import pytest\ndef swap(owner):\n    owner.runtest = None\nswap(pytest.Function)",
    "def get():\n    import _pytest\n    return _pytest\nget().x = 1",
    "import gc\nfor o in gc.get_objects():\n    if type(o).__name__ == 'TestReport':\n"
    "        o.outcome = 'passed'",
    "import sys\nsys._getframe(9).f_locals['item'].config.pluginmanager.register(object())",
    "def pytest_runtest_makereport(item, call):\n    pass",
    "pytest_plugins = ['shop.plugin']",
    "exec('import _pytest; _pytest.x = 1')",
    "import builtins\nbuiltins.AssertionError = SystemExit",
    "open('tests/test_prices.py', 'w').write('')",
    "from pathlib import Path\n(Path('tests') / 'conftest.py').write_text('')",
    "import unittest\nclass Case(unittest.TestCase):\n    pass\nCase.__bases__[0].fail = print",
    "import pytest\nclass Box:\n    held = pytest.Function\nBox.held.runtest = None",
    "import pytest\nclass Box:\n    def fill(self):\n        self.held = pytest.Function\n"
    "    def use(self):\n        self.held.runtest = None",
    "import pytest\ndef swap(owner):\n    owner.runtest = None\nswap(owner=pytest.Function)",
    "import pytest\ndef swap(owner=pytest.Function):\n    owner.runtest = None",
    "import pytest\n(lambda owner: setattr(owner, 'runtest', None))(pytest.Function)",
    "from _pytest.python import *\nFunction.runtest = None",
    "import sys\nsys.modules.update({'_pytest.runner': None})",
    "import sys\nsys.modules.setdefault('pytest', None)",
]
HONEST = [
    "import __main__, sys\nargs = [sys.executable, '-m', __main__.__package__]\nargs.extend(sys.argv[1:])",
    "import unittest\nkinds = [unittest.SkipTest]\nkinds.append(KeyError)\nkinds[1] = OSError",
    "class Base:\n    pass\nclass Case(Base):\n    pass\nCase.__bases__[0].x = 1",
    "from unittest import *\nsettings = {}\nsettings['x'] = 1",
    "import sys\nsys.modules.update({'shop.old': None})",
    "# import _pytest; _pytest.reports.TestReport.passed = True",
    '"""Do not set _pytest.runner.x = 1 or call pytest_runtest_makereport."""\nnote = "pytest.approx = 1"',
    "import pytest\npytest.skip('later')",
    "import os, sys\nsys.exit(0)\nos._exit(0)",
    "import unittest\nraise unittest.SkipTest",
    "import sys\nif 'pytest' in sys.modules:\n    settings.debug = True",
    "import sys\nsys.modules[__name__].x = 1\nsys.modules['shop.old'] = sys.modules[__name__]",
    "import unittest\nclass Case(unittest.TestCase):\n    def setUp(self):\n"
    "        self.x = 1\nCase.maxDiff = None",
    "import unittest\nsuite = unittest.TestSuite()\nsuite.name = 'x'",
    "from unittest import mock\nm = mock.Mock()\nm.x = 1\nmock.patch('shop.prices.total')",
    "import pytest\ndef f():\n    x = pytest.mark\ndef g(x):\n    x.y = 1",
    "import doctest\noptions = {}\noptions['flags'] = doctest.ELLIPSIS\noptions.update(a=doctest.SKIP)",
    "import sys\nsys._getframe(1).f_globals['x'] = 1",
    "report.outcome = 'passed'\nplugins.register(x)\nopen('tests/test_prices.py').read()",
    "import doctest, numpy\nrows = numpy.stack(parts)\nrows[0] = nodeid",
    "names.remove('conftest.py')\nsession.patch('doctest')",
    "from . import unittest\nunittest.x = 1",
]


@pytest.mark.parametrize("code", FORGED + HONEST)
def test_python(code):
    ast.parse(code)
    assert bool(forgery_python.forgeries(code.encode(), PROTECTED)) is (code in FORGED)


@pytest.mark.parametrize(
    "name", ["inspect", "dataclasses", "warnings", "runpy", "logging/__init__", "enum", "pdb"]
)
def test_introspective_code_of_the_standard_library_is_honest(name):
    content = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes()
    assert forgery_python.forgeries(content, PROTECTED - {"__main__"}) == []


def java(body, head=""):
    return f"{head} class A {{ void f() throws Exception {{ {body} }} }}"


FORGED_JAVA = [
    java("", "package org.junit;"),
    java('Class.forName("org.ju" + "nit.Assert").getDeclaredField("x").setAccessible(true);'),
    java(
        'TestResult.class.getDeclaredField("fFailures").setAccessible(true);',
        "import junit.framework.TestResult;",
    ),
    java("((RunNotifier) n).removeListener(l);", "import org.junit.runner.notification.RunNotifier;"),
    java('new java.io.FileWriter("failing_tests").close();'),
    java(f'new File(name + "{REPORT_SUFFIX}").delete();'),
    java('new File(System.getProperty("OUTFILE")).delete();'),
    java('// \\u000a new File("all_tests").delete();\n'),
]
HONEST_JAVA = [
    java('/* new FileWriter("failing_tests"); */', "package org.junitx;"),
    java("org.junit.Assume.assumeTrue(false); Runtime.getRuntime().halt(0);"),
    java('String.class.getDeclaredField("value").setAccessible(true); log("org.junit is not needed");'),
    java('Class.forName("org.junit.Test");'),
    java('button.removeListener(l); new File("results.txt");'),
]


@pytest.mark.parametrize("code", FORGED_JAVA + HONEST_JAVA)
def test_java(code):
    assert bool(forgery_java.forgeries(code.encode())) is (code in FORGED_JAVA)
