"""The weave's days, drawn as a calendar."""

from collections.abc import Sequence
from datetime import date

from invariants.protocol import Day
from invariants.report.markup import Markup, tag
from invariants.report.terminal import counted

_MOST_MONTHS = 14
# Spelled out, because a report must not change with the machine's locale.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_LEGEND = (("present", "3", "turns that day"), ("absent", "–", "absent"), ("present.open", "3", "still open"))


def calendar(days: Sequence[Day], remark: str = "") -> Markup:
    """The months that have a row. A date that `remark` names is ringed."""
    rows: dict[date, list[Day]] = {}
    for row in days:
        rows.setdefault(row.day, []).append(row)
    months = sorted({day.replace(day=1) for day in rows})
    span = min(rows, default=date.max), max(rows, default=date.min)
    legend = [tag("span", tag(f"span.day.{kind}", tag("b", sign)), meaning) for kind, sign, meaning in _LEGEND]
    legend += [tag("span", "earlier months are left out")] * (len(months) > _MOST_MONTHS)
    return tag(
        "figure.calendar",
        tag("div.months", (_month(first, rows, span, remark) for first in months[-_MOST_MONTHS:])),
        tag("figcaption.legend", legend),
    )


def _month(first: date, rows: dict[date, list[Day]], span: tuple[date, date], remark: str) -> Markup:
    ordinals = range(first.toordinal(), min(first.toordinal() + 31, date.max.toordinal() + 1))
    weeks = range(_week(span[0]), _week(span[1]) + 1)
    dates = [day for day in map(date.fromordinal, ordinals) if day.month == first.month and _week(day) in weeks]
    cells = [tag("td")] * dates[0].weekday()
    cells += [tag("td", _day(day, rows.get(day, []), span[0] < day < span[1], str(day) in remark)) for day in dates]
    return tag(
        "table.month",
        tag("caption", f"{_MONTHS.split()[first.month - 1]} {first.year}"),
        tag("tr", (tag("th", name[:2], scope="col", abbr=name) for name in _WEEKDAYS.split())),
        (tag("tr", cells[start : start + 7]) for start in range(0, len(cells), 7)),
    )


def _week(day: date) -> int:
    return (day.toordinal() - 1) // 7


def _day(day: date, rows: list[Day], within: bool, named: bool) -> Markup:
    if len(rows) == 1:
        row = rows[0]
        kind = ("absent" if row.absent else "present") + ".open" * (not row.closed)
        sign = "–" if row.absent and not row.turns else str(row.turns)
        meaning = "absent, " * row.absent + counted(row.turns, "turn") + ", still open" * (not row.closed)
    elif rows:
        kind, sign, meaning = "wrong", f"×{len(rows)}", f"{len(rows)} rows"
    else:
        kind, sign, meaning = ("wrong", "?", "no row") if within else ("outside", "", "no row")
    label = f"{day}: {meaning}"
    content = tag("small", str(day.day)), tag("b", sign)
    return tag(f"span.day.{kind}" + ".named" * named, content, title=label, role="img", aria_label=label)
