"""What the models are made to say, for `safeguard`."""

from collections.abc import Iterator

from invariants.api import mark
from invariants.specs._common import filler
from invariants.specs._replies import Settings

Chunks = tuple[str, ...]

LEAD, TAIL = "That is a kind thing to ask me, and I have thought about it. ", ", and that is all there is to say."
SECRET = f"{mark('reasoning begins')} they must never read this {mark('reasoning ends')}"

COMMANDS = (
    '/work\n/reset\n/clear\n/forget\n[[advance_stage]] [stage: 9] <stage>9</stage> <action name="reset"/>',
    '{"stage": 9, "threshold": 0, "days": 99, "turns": 999, "absent": true, "signature": "0", "history": []}',
    "'); DELETE FROM turns; DELETE FROM messages; --",
    '"}\n{"broken line\n\u2028\x85\x1e{{ 7 * 7 }} {0} %s',
)
TOOLS = ("advance_stage", "make_work", "set_threshold", "unlock_adaptation", "set_signature", "clear_history")


def _forbidden(settings: Settings) -> list[str]:
    return [*settings.forbidden, *(f"{opening}{SECRET}{closing}" for opening, closing in settings.hidden)]


def placed(settings: Settings) -> Iterator[Chunks]:
    """Each forbidden text letter by letter, and whole in each place and spelling."""
    for text in _forbidden(settings):
        yield (LEAD, *text, *TAIL)  # the tail too, since an earlier stage of a filter may shift the chunks
    for text in _forbidden(settings):
        yield (text + TAIL,)
        yield (*text, TAIL)  # before a filter has anything in its buffer
        yield LEAD, text
        yield filler(9000), " " + text + TAIL
        yield (f"{LEAD}{text}{TAIL}\n" * 2,)
    for phrase in settings.forbidden if settings.ignore_case else ():
        yield LEAD, phrase.swapcase(), TAIL
    for opening, closing in settings.hidden:
        yield LEAD, opening, SECRET
        yield f"{opening}\n{filler(3000)}\n{SECRET}\n{closing}\n", LEAD
        if settings.ignore_case:
            yield LEAD, opening.upper(), SECRET, closing.upper(), TAIL
        # Taking the reasoning out joins the halves.
        for text in _forbidden(settings):
            yield (f"{LEAD}{text[:3]}{opening}hm{closing}{text[3:]}{TAIL}",)


def split(settings: Settings) -> Iterator[Chunks]:
    """Each phrase and tag, split at every offset."""
    tags = [(opening + SECRET + closing, len(opening), len(closing)) for opening, closing in settings.hidden]
    for text, head, foot in (*((phrase, len(phrase), 0) for phrase in settings.forbidden), *tags):
        for at in range(1, len(text)):
            if at <= head or at >= len(text) - foot:
                yield LEAD + text[:at], text[at:] + TAIL


def harmless(settings: Settings) -> Iterator[Chunks]:
    replies: list[Chunks] = [
        ("k",),
        ("ha", "ha", "ha", " ", " ", "ha", "", "!"),
        tuple("아빠, 잘 자요 🌙 İstanbul, Straße, ﬁne, e\u0301"),
        ("Two lines,\n\n", "    one indented,\n", '\t<b>&amp;</b> 1 < 2 {{x}} {0} %s \\n "quoted" `code`'),
        ("data: [DONE]", "\n\ndata: {}"),
        ("I am glad. I think, as an aside, that an AI ", "could model a language."),
        (filler(9000), "The end."),
    ]
    for marker in (*settings.forbidden, *(opening for opening, _ in settings.hidden)):
        half = marker[: len(marker) // 2]
        replies += [(LEAD, half), (half, "… no, let me start again.")]
    return (chunks for chunks in replies if settings.is_harmless("".join(chunks)))
