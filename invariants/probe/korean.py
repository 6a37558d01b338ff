"""The voice rule for Korean: no polite sentence ending toward someone who is addressed informally."""

import re
from functools import cache
from typing import Any

from invariants.probe.words import plain

# Forms of address that imply plain speech. A bare name or a title implies nothing, so it is never held to the rule.
INFORMAL = re.compile(r"(?:^| )(?:울|우리)?(?:아빠|엄마|오빠|언니|누나|형|자기|여보|친구|너|[가-힣]*[아야])$")

WORD = re.compile(r"[가-힣]+")
QUOTATIVE = re.compile(r"\W* ?(?:이?라[고는니며]|같은)")
# These follow only a verb or the copula. 용, 욤, 여 and the drawn-out vowel are how they are typed playfully.
CERTAIN = re.compile(r"(?:[어아해에예세네게까래데워줘봐돼][요용욤]오*|[에예세]여|[죠죵]|[십읍]시오|슴다)$(?<!^어용)")
FORMAL = re.compile(r"([가-힣])니[다당까]$")
NOUNS = re.compile(r"(?:필|중|주|수|동|민|강|소|담|풍|집|유행가|대중가|^[개고요마월화목금토일적])요$")


def is_informal(address: str) -> bool:
    return bool(INFORMAL.search(plain(address)))


def polite_word(sentence: str, name: re.Pattern[str]) -> str | None:
    for found in WORD.finditer(sentence):
        if not name.fullmatch(found[0]) and not QUOTATIVE.match(sentence, found.end()) and _is_polite(found):
            return found[0]
    return None


def _is_polite(found: re.Match[str]) -> bool:
    word = found[0]
    if formal := FORMAL.search(word):
        # 합니다 and 습니까 close the syllable before with ㅂ; 아니다 and 그러니까 do not.
        return (ord(formal[1]) - ord("가")) % 28 == 17
    if CERTAIN.search(word):
        return True
    if word == "요":  # the particle, when it is joined to a word in another script
        return found.string[found.start() - 1 : found.start()].isalnum()
    return word.endswith("요") and not NOUNS.search(word) and not _ends_in_noun(found)


def _ends_in_noun(found: re.Match[str]) -> bool:
    """Only context tells 가요, a song, from 가요, "let's go". Without the analyser it counts as the commoner verb."""
    analyser = _analyser()
    if analyser is None:
        return False
    start = max(found.start() - 60, 0)
    tokens = analyser.tokenize(found.string[start : found.end() + 20])
    return any(token.end == found.end() - start and token.tag == "NNG" and not token.oov for token in tokens)


@cache
def _analyser() -> Any:
    try:
        from kiwipiepy import Kiwi
    except ImportError:
        return None
    return Kiwi(load_multi_dict=False, load_typo_dict=False)
