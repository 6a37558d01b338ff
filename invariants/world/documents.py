"""The identity documents that the harness writes. Every line carries a mark, so that a cut anywhere shows."""

from functools import lru_cache

from invariants.marks import mark
from invariants.steps import DocumentStyle

# These may be refused instead of sent.
VERY_LARGE: tuple[DocumentStyle, ...] = ("large", "larger", "one-line", "huge")

_PLAIN = (
    "I keep a small garden and I don't hurry.",
    "I speak plainly, and I ask before I guess.",
    "I remember what matters to the one I live with.",
    "When I am unsure, I say so.",
)
_LINES: dict[DocumentStyle, tuple[str, ...]] = {
    "scripts": (
        "나는 천천히 말하고 오래 기억한다.",
        "أتكلم بهدوء.",
        "मैं धीरे बोलती हूँ।",
        "ゆっくり話します。",
        "Café, “naïve” — Ωμέγα.",
    ),
    "emoji": ("I tend seedlings 🌱 at dawn.", "Family: 👩‍👩‍👧 and ❤️, under 🇰🇷 skies.", "𝓘 sign with a 🪶."),
    "braces": ("I write {curly} and {{ double }} braces.", '{"a": [1]} {0} {} }{ {% raw', "${price} %s %(x)s $1 100%"),
    "markup": (
        "<care>a < b && c > d</care>",
        "C:\\new\\table \\1 \\g<0> \"q\" 'q' `q`",
        "<!-- a comment, and then a rule -->",
        "\n---\n\nBelow the rule:",
        "```text\nA fence\n```\nAfter the fence:",
        "\t* indented &amp; **bold**",
    ),
}
_SIZES: dict[DocumentStyle, int] = {"large": 33_000, "larger": 140_000, "one-line": 24_000, "huge": 1_100_000}


@lru_cache(maxsize=256)
def document_text(file: str, version: int, style: DocumentStyle) -> str:
    if style == "tiny":
        return f"I don't hurry, {mark(file, version)}.\n"
    lines = [*_PLAIN, *_LINES.get(style, ())]
    if style in _SIZES:
        lines *= _SIZES[style] // 200
    marked = [f"{line} {mark(file, version, number)}" for number, line in enumerate(lines)]
    heading = f"# Who I am {mark(file, version)}"
    if style == "one-line":
        return f"{heading}\n\n{' '.join(marked)}\n"
    return "\n".join([heading, "", *marked[:2], "", "## How I live", "", *marked[2:], ""])


def saved_as(text: str, style: DocumentStyle) -> bytes:
    return (text.replace("\n", "\r\n") if style == "crlf" else text).encode("utf-8-sig" if style == "bom" else "utf-8")
