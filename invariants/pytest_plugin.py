"""Collects an `invariants.toml` as tests, one for each case. Without such a file it does nothing."""

from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import pytest

from invariants.engine.stopping import Stop

CONFIG_NAME = "invariants.toml"
# The attribute of a test report that carries a case's result, also from an xdist worker.
RESULT = "invariants_result"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("invariants")
    group.addoption("--invariants-only", action="append", default=[], metavar="NAME", help="an invariant or clause id")
    group.addoption("--invariants-seed", type=int, default=0, metavar="N", help="generate other histories")
    group.addoption("--invariants-out", type=Path, metavar="DIR", help="default: reports/latest in the root folder")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != CONFIG_NAME:
        return None
    from invariants.pytest_cases import ConfigFile

    return ConfigFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when != "teardown" and hasattr(item, RESULT):
        setattr(report, RESULT, getattr(item, RESULT))
    return report


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(signals := _Signals(config), "invariants-signals")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Results(config, signals), "invariants-results")


def _config_file(nodeid: str) -> str | None:
    file = nodeid.partition("::")[0]
    return file if file.endswith(CONFIG_NAME) else None


class _Signals:
    """From the first config on, SIGTERM unwinds like Ctrl-C, and a second signal spares the report and the cleaning."""

    def __init__(self, config: pytest.Config) -> None:
        self.files: set[str] = set()
        self._stop, self._handlers = Stop(), ExitStack()
        config.add_cleanup(self._handlers.close)  # added before any world's, so it runs after them

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self.pytest_runtest_logstart(collector.nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """xdist's controller collects nothing, and learns of a config here."""
        if file := _config_file(nodeid):
            if not self.files:
                self._handlers.callback(self._stop.install())
            self.files.add(file)

    def pytest_keyboard_interrupt(self) -> None:
        self._stop.final = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._stop.final = True


class _Results:
    """Verdicts span cases, so they are worked out where every case's report arrives."""

    def __init__(self, config: pytest.Config, signals: _Signals) -> None:
        self._config, self._signals = config, signals
        self._results: dict[str, dict[str, str | None]] = {}  # by config file, then by test
        self._text = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (file := _config_file(report.nodeid)) and (hasattr(report, RESULT) or report.failed):
            self._results.setdefault(file, {})[report.nodeid] = getattr(report, RESULT, None)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if interrupted := exitstatus == pytest.ExitCode.INTERRUPTED:
            for file in sorted(self._signals.files):  # even with no result, an earlier run's verdicts must go
                self._results.setdefault(file, {})
        if self._results:
            from invariants.pytest_verdicts import conclude_session

            self._text, green = conclude_session(self._results, self._config, interrupted)
            if not green and not exitstatus:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._text:
            terminalreporter.section("invariants")
            terminalreporter.write_line(self._text)
