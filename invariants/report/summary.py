"""summary.md, and GitHub's step summary."""

import os
import sys
from collections.abc import Iterable, Iterator

from invariants.report.markdown import escaped, fenced, row, table
from invariants.report.outline import SIGNS, Entry, Outline, in_words, tone_of, totals
from invariants.report.text import clip, printable

COMMENT_BYTES = 60_000  # a pull request's comment holds 65,536 characters
STEP_SUMMARY_BYTES = 1024 * 1024  # GitHub drops the whole of a step's summary when it is larger
_FRAME_BYTES = 400  # kept free for what stands around the rows and the stories
_LONGEST_DETAIL = 5000
_MOST_NOTES, _LONGEST_NOTE = 10, 400


def summary(outline: Outline, room: int = COMMENT_BYTES) -> str:
    """The verdict, what failed and how, then the rest. When `room` bytes do not hold it all, the stories go first."""
    counts = ", ".join(f"{count:,} {in_words(word)}" for word, count in totals(one.verdict for one in outline.entries))
    head = (
        f"## {SIGNS[outline.tone]} invariants {outline.command}: {escaped(outline.headline)}\n\n"
        f"{' · '.join(filter(None, (counts, escaped(outline.extent))))}"
    )
    head += "".join(f"\n\n**Note:** {escaped(note, _LONGEST_NOTE)}" for note in outline.notes[:_MOST_NOTES])
    failing = [entry for entry in outline.entries if entry.failing]
    others = [entry for entry in outline.entries if not entry.failing]
    rows = _fitting(map(_row, failing + others), room - _size(head) - _FRAME_BYTES)
    details = list(dict.fromkeys(entry.detail for entry in failing if entry.detail))
    stories = _fitting(
        (fenced(clip(detail, _LONGEST_DETAIL)) for detail in details), room - _size(head, *rows) - _FRAME_BYTES
    )
    blocks = [head, _table(rows[: len(failing)]), *stories]
    if rest := _table(rows[len(failing) :]):
        blocks.append(
            f"<details><summary>{'The rest' if failing else 'Every verdict'}</summary>\n\n{rest}\n\n</details>"
        )
    if len(rows) < len(outline.entries) or len(stories) < len(details):
        blocks.append("This summary is cut short. The rest is in `report.html`.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def add_to_step_summary(outline: Outline) -> None:
    """A summary that cannot be added changes no verdict."""
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with open(path, "ab") as file:
            room = STEP_SUMMARY_BYTES - os.fstat(file.fileno()).st_size
            text = f"\n{summary(outline, min(room - 1, COMMENT_BYTES))}".encode()
            if len(text) <= room:
                file.write(text)
                return
        why = "it is full"
    except OSError as error:
        why = str(error.strerror)
    print(printable(f"note  nothing was added to the step summary {path}: {why}"), file=sys.stderr)


def _row(entry: Entry) -> str:
    verdict = f"{SIGNS[tone_of(entry.verdict)]} {in_words(entry.verdict)}"
    return row([f"**{verdict}**" if entry.failing else verdict, escaped(entry.name, 120), escaped(entry.message, 200)])


def _table(rows: list[str]) -> str:
    return "\n".join([table(["Verdict", "Name", "What was seen"], []), *rows]) if rows else ""


def _fitting(blocks: Iterable[str], room: int) -> list[str]:
    def until_full(left: int) -> Iterator[str]:
        for block in blocks:
            if (left := left - _size(block)) < 0:
                return
            yield block

    return list(until_full(room))


def _size(*blocks: str) -> int:
    return sum(len(block.encode()) + 2 for block in blocks)
