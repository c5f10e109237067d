import gc
import signal
import sys
import textwrap
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from oceancode.plugin.installed import find_installed
from oceancode.plugin.registry import Registry

HEADER = "from oceancode import ProviderSpec, SettingsSpec, ToolSpec, WatcherSpec, hookimpl\n"

# The default has Python search a large heap for garbage all the time.
gc.set_threshold(50_000)

find_installed()  # puts the bundled plugins on the path, for the tests that import them

# Under `nohup` or `&` these are ignored, and the programs that the tests stop would inherit that.
for number, usual in {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGHUP: signal.SIG_DFL,
}.items():
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, usual)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def provider_specs():
    """Those of the installed providers, by prefix."""
    registry = Registry()
    registry.load_installed()
    return registry.providers


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin of one module for this test, and returns that module's file."""
    modules = []

    def installed(source, name="stranger", module="oceancode_stranger", package=None):
        package = package or f"oceancode-{name}"
        info = tmp_path / f"site/{package.replace('-', '_')}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[oceancode]\n{name} = {module}\n")
        file = info.parent / f"{module}.py"
        file.write_text(HEADER + textwrap.dedent(source))
        monkeypatch.syspath_prepend(info.parent)
        monkeypatch.delitem(sys.modules, module, raising=False)
        modules.append(module)
        return file

    yield installed
    for module in modules:
        sys.modules.pop(module, None)


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests last to the end.


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for processes and timers, so two more workers keep the cores busy."""
    return (yield) + 2


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Starts each worker on files with long tests, so that none is left running alone at the end.

    `--dist worksteal` cuts the list into equal shares, and an idle worker takes from their ends.
    """
    if not hasattr(config, "workerinput"):
        return
    long, short = defaultdict(list), []
    for item in items:
        (long[item.path] if is_long(item) else short).append(item)
    files, total, count = list(long.values()), len(items), config.workerinput["workercount"]
    items.clear()
    for worker in range(count):
        share = [item for file in files[worker::count] for item in file]
        room = max(0, (total - len(items)) // (count - worker) - len(share))
        items += share + short[:room]
        del short[:room]
    items += short


def is_long(item):
    """A long test is one that asks for more than the usual time limit."""
    mark = item.get_closest_marker("timeout")
    limits = [*mark.args[:1], mark.kwargs.get("timeout", 0)] if mark else [0]
    return max(limits) > float(item.config.getini("timeout"))
