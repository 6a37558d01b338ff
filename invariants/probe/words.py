"""Turns a reply into the plain sentences that its speaker says in their own voice."""

import re
import unicodedata
from collections.abc import Iterable

HANGUL = "가-힣"
LETTER = r"[^\W_가-힣ㄱ-ㅣ\u1100-\u11ff\u3040-\u30ff\u4e00-\u9fff]"  # of a script that puts spaces between words
# How a Korean particle or copula begins. Any other syllable makes a longer word: 하늘이야, but 하늘색.
PARTICLE = (
    "[이가은는을를의와과랑도만야아예에요입인일임였지죠죵쥬잖고구라란랍니네다께님뿐여양얌로]|거든|한테|밖에|보다|처럼"
)

ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
MARKUP = re.compile(r"[*_`\u200b\ufeff]|~~(?=\w)|^[ \t]*(?:[#>]+|[-•](?= ))", re.MULTILINE)
QUOTES = str.maketrans("‘’ʼ“”「」『』«»", "'''" + '"' * 8)
QUOTATION = re.compile(r"""\"([^"\n]{1,500})"|(?<!\w)'((?:[^'\n]|(?<=[a-zA-Z])'(?=[a-z])){1,500})'(?![a-z])""")
REPORTING = re.compile(
    r"(?:\b(?:says?|said|reads?|wrote|asked|told|tells?|states?|like|be)\b|말했|말하|그랬|그러더)[^.!?\n]{0,20}$", re.I
)
# "*tilts head* Wren." A gesture that opens a line is a sentence of its own.
GESTURE = re.compile(r"^(\*[a-z]+s(?: [\w,]+){0,12}\*) ", re.MULTILINE)
SENTENCE_BREAK = re.compile(r"(?<=[.!?~])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.) +|(?<=。)|\n")


def plain(text: str) -> str:
    """Without colours, Markdown or variant spellings of the same character."""
    text = ESCAPES.sub("", text)
    text = MARKUP.sub("", unicodedata.normalize("NFC", text).translate(QUOTES))
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()


def as_word(word: str) -> str:
    """A pattern for `word` by itself or with a Korean particle, but not inside another word."""
    word = plain(word)
    start = f"(?:(?<![{HANGUL}])|(?<=우리)|(?<=울))" if re.match(f"[{HANGUL}]", word) else f"(?<!{LETTER})"
    end = f"(?=[^{HANGUL}]|$|{PARTICLE})" if re.search(f"[{HANGUL}]$", word) else f"(?!-?{LETTER})"
    return start + re.escape(word) + end


def any_word(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(as_word, sorted(words, key=len, reverse=True))) or "(?!)", re.IGNORECASE)


def own_sentences(reply: str, terms: re.Pattern[str]) -> list[str]:
    """Quoted speech is left out, unless it is one of `terms` or the speaker's own line of dialogue."""

    def unquote(found: re.Match[str]) -> str:
        inside = found[1] or found[2]
        if terms.fullmatch(inside.strip(" .,!")):
            return inside
        before = found.string[max(found.start() - 40, 0) : found.start()]
        ends_line = not re.match(r"[^\w\n]*\w", found.string[found.end() : found.end() + 40])
        # In 'My favourite word is "감사합니다"', the quotation is part of a sentence that has no end of its own.
        is_dialogue = ends_line and (inside[-1] in ".!?~" or not before.rpartition("\n")[2])
        return f"\n{inside}" if is_dialogue and not REPORTING.search(before.rstrip()) else "…"

    spoken = QUOTATION.sub(unquote, plain(GESTURE.sub("\\1\n", ESCAPES.sub("", reply))))
    return [sentence for part in SENTENCE_BREAK.split(spoken) if (sentence := part.strip())]
