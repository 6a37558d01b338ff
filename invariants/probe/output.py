"""A probe's result, for the terminal and the `--out` folder."""

import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterator

from invariants.probe.results import BEST_TO_WORST, NOTHING_JUDGED, CellChange, CellResult, ProbeResult
from invariants.report.text import printable, shorten

WIDTH = 80
MARGIN = 13


def describe(result: ProbeResult) -> str:
    changes = {cell.place: cell for cell in result.changes or ()}
    lines = [row("asked", result.question), ""]
    for cell in result.results:
        lines += _cell(cell, changes.get(cell.place))
    lines += [row("-", f"{cell.label} [no longer tested]") for cell in changes.values() if cell.after is None]
    outcomes = Counter(cell.outcome for cell in result.results)
    totals = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in BEST_TO_WORST if outcomes[outcome])
    if result.status == 3:
        lines += ["", row("inconclusive", f"{NOTHING_JUDGED}: {totals}")]
    else:
        lines += ["", row("red" if result.red else "green", totals)]
    if result.baseline_at:
        counts = Counter(cell.in_words for cell in changes.values())
        compared = ", ".join(f"{count} {change}" for change, count in counts.items())
        lines.append(row("", f"since {result.baseline_at}: {compared}"))
    return "\n".join(lines)


def row(heading: str, text: str) -> str:
    """A heading in the margin, and text wrapped beside it."""
    # textwrap counts characters, and a Korean one fills two columns: pad each with a NUL, which cannot be in the text.
    padded = "".join(
        character + "\0" * (unicodedata.east_asian_width(character) in "WF")
        for character in printable(shorten(text, 600))
    )
    lines = textwrap.wrap(padded, WIDTH - MARGIN, break_on_hyphens=False)
    return heading.ljust(MARGIN) + ("\n" + " " * MARGIN).join(lines).replace("\0", "")


def _cell(cell: CellResult, compared: CellChange | None) -> Iterator[str]:
    title = cell.label
    if len(cell.samples) > 1:
        title += f" ({', '.join(f'{count} {outcome}' for outcome, count in cell.counts.items())})"
    if compared:
        was = f", was {compared.before}" * (compared.change == "already_broken" and compared.before != compared.after)
        title += f" [{compared.in_words}{was if compared.before else ', new'}]"
    yield row(cell.outcome, title)
    for finding in cell.findings:
        yield row("", finding.reason + (f': "{finding.quote}"' if finding.quote else ""))
