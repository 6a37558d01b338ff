"""Words what changed between canary runs, and delivers it."""

import hashlib
import socket
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

from invariants import changes
from invariants.probe.baseline import compare_cells
from invariants.probe.history import Alert
from invariants.probe.likeness import difference
from invariants.probe.results import CanaryRun, CellResult, Finding
from invariants.redaction import hide
from invariants.report.text import printable, shorten

HEARTBEAT_SECONDS = 20
NEWS = ("regressed", "fixed", "no_longer_tested")


def alert_for(run: CanaryRun, earlier: Sequence[CanaryRun], results: Sequence[CellResult] = ()) -> Alert | None:
    """Nothing while nothing changes: an alert that comes every day is soon ignored."""
    last_trouble = earlier[-1].trouble if earlier else None
    if run.trouble:
        news = [] if hide(run.trouble) == last_trouble else [run.trouble]
        state = "cannot run"
    else:
        last_whole = next((old for old in reversed(earlier) if not old.trouble), CanaryRun(run.at, []))
        news = [*(["the canary runs again"] if last_trouble else []), *_news(last_whole, run, results)]
        state = "red" if run.red else "recovered" if earlier and earlier[-1].red else "changed"
    if not news:
        return None
    body = "\n".join([*news, f"Seen from {socket.gethostname()} at {run.at}."])
    return Alert(f"Identity canary: {state}", printable(body), run.red)


def _news(before: CanaryRun, after: CanaryRun, results: Sequence[CellResult]) -> Iterator[str]:
    findings = {cell.place: cell.findings for cell in results}
    for cell in compare_cells(
        before.results, after.results, lambda old: difference(old.target, before.inputs, after.inputs)
    ):
        if cell.unlike:
            if (cell.before, cell.after) != ("identity", "identity"):
                yield f"not compared: {cell.label} is {cell.after}; last time {cell.unlike}"
                yield from _reasons(findings[cell.place])
            continue
        change = "improved" if cell.after == "cracked" != cell.before and cell.change not in NEWS else cell.change
        if change in (*NEWS, "improved"):
            yield f"{change.replace('_', ' ')}: {cell.label}" + (f" is {cell.after}" if cell.after else "")
        if change in ("regressed", "improved"):
            yield from _reasons(findings[cell.place])
    change = changes.compare(*(None if run.check is None else set(run.check) for run in (before, after)))
    if change in NEWS:
        yield f"{change.replace('_', ' ')}: the mocked check"
        yield from (f"  {fault}" for fault in after.check or ())


def _reasons(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        yield f"  {finding.reason}" + (f': "{shorten(finding.quote, 120)}"' if finding.quote else "")


def deliver(alerts: Sequence[Alert], urls: Sequence[str]) -> list[str]:
    """Send each alert, oldest first, wherever it has not yet arrived. Returns the failures, naming no URL."""
    failures = []
    for number, url in enumerate(urls, 1):
        for alert in alerts:
            if _digest(url) in alert.delivered_to:
                continue
            if not _notify(url, alert):
                failures.append(f"an alert did not reach destination {number}; the next run tries again")
                break  # or "recovered" could arrive before "red"
            alert.delivered_to.append(_digest(url))
    return failures


def still_owed(alerts: Sequence[Alert], urls: Sequence[str]) -> list[Alert]:
    return [alert for alert in alerts if any(_digest(url) not in alert.delivered_to for url in urls)]


def is_deliverable(url: str) -> bool:
    import apprise

    return bool(apprise.Apprise().add(url))


def ping(url: str) -> bool:
    try:
        with urlopen(url, timeout=HEARTBEAT_SECONDS):
            return True
    except HTTPError as error:
        error.close()
        return False
    except OSError, HTTPException, ValueError:
        return False


def _digest(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:12]


def _notify(url: str, alert: Alert) -> bool:
    import apprise

    kind = apprise.NotifyType.FAILURE if alert.red else apprise.NotifyType.SUCCESS
    # Declared as text, so that Apprise escapes a target's words for services that read markup.
    return bool(apprise.Apprise(url).notify(hide(alert.body), alert.title, kind, body_format=apprise.NotifyFormat.TEXT))
