"""Collects an `invariants.toml` as tests, one for each case. Without such a file it does nothing."""

from collections.abc import Generator
from pathlib import Path

import pytest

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
    if report.when == "call" and hasattr(item, RESULT):
        setattr(report, RESULT, getattr(item, RESULT))
    return report


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Results(config), "invariants-results")


class _Results:
    """Verdicts span cases, so they are worked out where every case's report arrives."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: dict[str, dict[str, str | None]] = {}  # by config file, then by test
        self._text = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        file = report.nodeid.partition("::")[0]
        if hasattr(report, RESULT) or (report.failed and file.endswith(CONFIG_NAME)):
            self._results.setdefault(file, {})[report.nodeid] = getattr(report, RESULT, None)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._results and exitstatus != pytest.ExitCode.INTERRUPTED:
            from invariants.pytest_verdicts import conclude_session

            self._text, green = conclude_session(self._results, self._config)
            if not green and not exitstatus:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._text:
            terminalreporter.section("invariants")
            terminalreporter.write_line(self._text)
