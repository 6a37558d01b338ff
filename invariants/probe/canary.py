"""One scheduled run: probe, check, remember, alert."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from invariants import inputs
from invariants.errors import UsageError
from invariants.probe import alerts
from invariants.probe.config import CanarySettings, load, read_tables
from invariants.probe.fleet import run_probe
from invariants.probe.history import History, keep_if_edited, locked, read_history
from invariants.probe.mocked_check import check_faults
from invariants.probe.results import CanaryRun, CellOutcome, ProbeResult, now
from invariants.probe.storage import store
from invariants.redaction.sources import ALERTS_VARIABLE
from invariants.report.files import write_probe
from invariants.report.folder import OutFolder


@dataclass(frozen=True)
class Flight:
    run: CanaryRun
    result: ProbeResult | None
    failures: list[str]  # alerts and the heartbeat that did not get through
    destinations: int


def fly(config: Path, history_file: Path, out: Path) -> Flight:
    settings = _canary_settings(config)
    urls = list(dict.fromkeys([*settings.alerts, *os.environ.get(ALERTS_VARIABLE, "").split()]))
    try:
        with locked(history_file):
            history = read_history(history_file)
            run, result = _observe(config, out, history, urls)
            alert = alerts.alert_for(run, history.runs, result.results if result else ())
            keep_if_edited(history_file, history)
            history.runs.append(run)
            history.undelivered += [alert] if alert else []
            # Stored before it is sent: a canary that dies in between repeats an alert rather than losing it.
            store(history_file, history, overwrite=True)
            failures = alerts.deliver(history.undelivered, urls)
            # A config that cannot be read may hold destinations that are still owed their alerts.
            if not run.trouble or urls:
                history.undelivered = alerts.still_owed(history.undelivered, urls)
            store(history_file, history, overwrite=True)
    except (UsageError, OSError) as error:
        # With no history to remember it in, this alert is sent on every run.
        run, result = CanaryRun(now(), [], trouble=str(error)), None
        failures = alerts.deliver([alert] if (alert := alerts.alert_for(run, [])) else [], urls)
    # Withheld after any failure, so that the heartbeat's service raises the alarm that could not be sent.
    if settings.heartbeat and not run.trouble and not failures and not alerts.ping(settings.heartbeat):
        failures.append("the heartbeat did not get through")
    return Flight(run, result, failures, len(urls))


def _canary_settings(config: Path) -> CanarySettings:
    """Read apart from the rest, so that a mistake elsewhere in the config can still be announced."""
    with suppress(UsageError, LookupError, TypeError):
        return inputs.convert(read_tables(config)["probe"]["canary"], CanarySettings, config)
    return CanarySettings()


def _observe(config: Path, out: Path, history: History, urls: list[str]) -> tuple[CanaryRun, ProbeResult | None]:
    try:
        folder = OutFolder(out)
        probe = load(config)
        for number, url in enumerate(urls, 1):  # found out today, not on the day of the first alert
            if not alerts.is_deliverable(url):
                raise UsageError(f"alert destination {number} is not a URL that Apprise knows. Correct it.")
        result = run_probe(probe)
        cells = [CellOutcome(*cell.place, cell.outcome, cell.faults) for cell in result.results]
        run = CanaryRun(result.at, cells, check_faults(probe, out / "check"), inputs=result.inputs)
        # Built anew, so that its status takes in the mocked check.
        recent = History(1, [*history.runs, run]).recent
        result = replace(result, history=recent)
        write_probe(result, folder)
    except UsageError as error:
        return CanaryRun(now(), [], trouble=str(error)), None
    except Exception as error:  # whatever stops the canary is news; only its kind, because the text may hold a key
        return CanaryRun(now(), [], trouble=f"the canary failed with {type(error).__name__}"), None
    return run, result
