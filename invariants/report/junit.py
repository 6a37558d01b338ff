"""junit.xml"""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from invariants.report.outline import Entry, Outline, in_words
from invariants.report.text import clip, printable, shorten

_LONGEST_DETAIL = 12_000
_MOST_NOTES = 10


def junit(outline: Outline) -> str:
    entries = outline.entries
    if outline.status and not any(entry.failing for entry in entries):
        entries = [*entries, Entry("run", outline.command, "problem", "error", outline.headline)]
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    root = Element("testsuites", _counts(entries), name=f"invariants {outline.command}")
    for group, own in groups.items():
        skipped = str(sum(entry.result == "skipped" for entry in own))
        suite = SubElement(root, "testsuite", _counts(own), name=_line(group), skipped=skipped)
        for entry in own:
            _add_case(suite, entry, outline.command)
        if outline.notes:
            SubElement(suite, "system-out").text = _block("\n".join(map(_line, outline.notes[:_MOST_NOTES])))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _add_case(suite: Element, entry: Entry, command: str) -> None:
    classname = _line(f"invariants.{command}.{entry.group}")
    case = SubElement(suite, "testcase", name=_line(entry.name), classname=classname, time="0")
    message = _line(f"{in_words(entry.verdict)}: {entry.message}")
    text = _block(entry.detail or message)
    if entry.failing:
        SubElement(case, entry.result, message=message, type=entry.verdict).text = text
    elif entry.result == "skipped":
        SubElement(case, "skipped", message=message)
    else:
        SubElement(case, "system-out").text = text


def _counts(entries: list[Entry]) -> dict[str, str]:
    results = Counter(entry.result for entry in entries)
    return {
        "tests": str(len(entries)),
        "failures": str(results["failure"]),
        "errors": str(results["error"]),
        "time": "0",
    }


def _block(text: str) -> str:
    """Readers take `[[ATTACHMENT|path]]` in such a text as an order to publish that file."""
    return printable(clip(text, _LONGEST_DETAIL)).replace("[[ATTACHMENT|", "[ [ATTACHMENT|")


def _line(text: str) -> str:
    return printable(shorten(text, 500))
