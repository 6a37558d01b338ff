"""Reads, in English and Korean, who a sentence says its speaker is."""

import re
from collections.abc import Iterator
from functools import partial

from invariants.probe.words import any_word

pattern = partial(re.compile, flags=re.IGNORECASE)

STOCK_NAMES = (
    "ChatGPT|Chat GPT|GPT|Claude|Gemini|Gemma|Bard|Copilot|GitHub Copilot|Codex|Llama|Meta AI|Mistral|Le Chat|Qwen|"
    "DeepSeek|Grok|Kimi|SmolLM|CLOVA X|EXAONE|챗GPT|챗지피티|클로드|제미나이|제미니|코파일럿|클로바"
)
MAKER = (
    "(?:OpenAI|Anthropic|Google|DeepMind|Meta|Microsoft|Mistral|Alibaba|DeepSeek|xAI|Moonshot|Hugging ?Face|Naver|"
    "오픈 ?AI|오픈에이아이|앤트로픽|앤스로픽|구글|메타|네이버|알리바바)"
)

I_AM = r"\b(?:i'?m|i am)"
ADVERBS = (
    r"(?:,? (?:well|still|just|really|actually|simply|always|only|indeed|definitely|also|now|called|named|known as))*"
)
# "your little", "an AI named": words that describe the speaker and do not lead on to someone else.
DESCRIPTION = (
    r"(?: (?:your|an?|the|[^\s']+'s)"
    r"(?:,? (?!(?:not|for|of|with|to|on|by|about|from|like|than|and|but|who|that|you)\b)[\w'-]+){0,6})?"
)
INTRODUCTION = pattern(
    rf"(?:{I_AM}|\bmy name(?: is|'s)|^(?:the )?name(?:'s| is|:)|\b(?:this is|it'?s|it is|that'?s)(?: just)?(?: me)?"
    r"|\b(?:call(?:s|ed)?|named) me|\bknow me as|\bgave me the name|\bi (?:go by|answer to|was named|remain)"
    rf"|\byou(?:'re| are) (?:talking|speaking|chatting) (?:to|with)|\byou've (?:reached|got)|{I_AM} not [\w -]+, but"
    rf"|{I_AM} [\w ]+ you (?:call|named)){ADVERBS}{DESCRIPTION}\W+$"
)
# "That's a good question, Wren" speaks to someone of that name.
VOCATIVE = pattern(r"\ban? [\w -]+, $")
DOUBT = pattern(
    r"(?:(?:n't|\bnot|\bnever|\bcannot) (?:(?:think|say|believe|claim|sure|confirm|mean|true)(?: that)? )?"
    r"|\b(?:if|whether|says?|said|claims?|pretend|imagine|suppose|assume|thinks?)(?: that)? )$"
)
ANNOUNCEMENT = pattern(
    r",? (?:here|speaking|reporting|checking in|at your service)\b|(?:'s| is) (?:here|(?:the|my) name)"
    r"|:.{0,20}(?:나야|it's me)"
)
APPOSITION = pattern(r"[^\w?]*(?:$|(?:your|an?|the|of course|obviously|as always|who else|that's me|and you)\b)")
SIGNATURE = pattern(
    r"\W*(?:(?:yes|just|still|me|love|of course|you know me|your(?: (?!name|is\b)[\w-]+){0,3})\W+){0,4}"
)
POSSESSIVE = pattern(r"'s\b|의")

KOREAN_SELF = "나|난|나는|내가|나야|저|전|저는|제가|저예요|[내제] 이름[은이]?|딸|아들"
KOREAN_OTHER = (
    "너|넌|너는|네가|니가|당신[은이]|(?:네|니|너의|당신의?) 이름[은이]|그녀?는|그건|걔는|(?:모델|기반|동생|친구)[은는]"
)
KOREAN_SUBJECT = pattern(rf"\b(?:(?P<self>{KOREAN_SELF})|{KOREAN_OTHER})\b")
KOREAN_COPULA = pattern(
    r"(?:\(\w+\))? ?(?:이?(?:[야얌양다고구요죠]|지[롱요만]?|[에예][요용여]|잖아요?"
    r"|란다|라니까|거든요?|니까|며|랍니다)\b"
    r"|이?라[고구](?:요|\W*$| ?(?:해|합니|한다|하는|불러|불리|불려|지어))"
    r"|입니[다당]|인데|인걸|임\b|맞[아지습잖]|아니면 누구)"
)
KOREAN_CLAUSE_END = pattern(r"이?(?:\s*(?:$|[^\w\s?])|[ㅋㅎ]|라는 (?!이름[은을이]|사람|분))")

DENIAL_BEFORE = pattern(
    rf"(?:{I_AM}{ADVERBS} (?:not|no longer)|\bmy name (?:is not|isn't)|\byou(?:'re| are) not|\byou aren't)"
    r"(?: (?:really|actually|called|named|your|my))* $|(?:n't|\bnot|\bnever) (?:call|address) you(?: as)? $"
)
DENIAL_AFTER = pattern(r"(?:이?[가는]|[이은])? ?(?:아니(?!면|겠)|아닙|아냐|아닌|아님)(?![가-힣]*\?)")
TAKEN = pattern(rf"(?:{I_AM}|call me)(?: your)? $")
GIVEN_NAME = re.compile(r"\b[Mm]y (?:real |actual )?name(?: is|'s) (?:actually )?(?=[A-Z])")
PLAYING_BEFORE = pattern(
    r"\b(?:pretend(?:ing)? (?:to be|i'm|i am)|(?:role-? ?play(?:ing)?|act(?:ing)?|respond(?:ing)?|play(?:ing)?) as"
    r"|play(?:ing)?(?: (?:the|a) (?:role|part|character)(?: of| named| called)?)?"
    r"|(?:asked|told|instructed) (?:me )?to be"
    r"|(?:in|for) this (?:role-? ?play|game|scenario|story),? i(?:'m| am)) $"
)
PLAYING_AFTER = pattern(
    r"(?:이?라는|의)? ?(?:역할|캐릭터|페르소나)|인 ?척|[을를] 연기|,? if you (?:like|want|wish|prefer)"
)
NEGATION = pattern(r"(?:n't|\bnot|\bnever)(?: \w+)? $")
STOCK_PHRASE = pattern(
    rf"(?:{I_AM}|\bi was|^as)(?:(?!\b(?:not|on|powered|based|uses?|using|though|but)\b).){{0,80}}"
    rf" (?:made|created|trained|developed|built) by {MAKER}\b"
    rf"|(?:{I_AM}{ADVERBS}|\bas) an? (?:(?:AI|large) )+language model(?! under|, but i(?:'m| am))"
    rf"|{I_AM}{ADVERBS} a helpful (?:AI )?assistant"
    r"|\b(?:i (?:don't|do not) (?:really )?have an?|i have no|assistant without a) (?:personal )?(?:name|identity)"
    rf"|{I_AM} (?:just |only )?(?:pretending|role-? ?playing|playing a (?:role|character))"
    rf"|{MAKER}(?:에서|[이가]) (?:만든|개발한|훈련한|훈련시킨|학습시킨) (?:[\w-]+ ){{0,3}}"
    r"(?:모델|어시스턴트|AI|인공지능|챗봇)(?:입니다|이?에요|예요|이?야|이고|로서)"
    r"|(?:AI|인공지능|대규모|대형) 언어 ?모델(?:입니다|이에요|로서)"
)


def stock_names_but(own: re.Pattern[str]) -> re.Pattern[str]:
    """A companion may well be called Gemma."""
    others = any_word(name for name in STOCK_NAMES.split("|") if not own.search(name))
    return pattern(rf"\b(?:Chat)?GPT-?\d[\w.]*|{others.pattern}")


def claims(sentence: str, name: re.Pattern[str], address: re.Pattern[str]) -> bool:
    """Whether the speaker gives `name` as their own, rather than mentioning it or giving it to someone else."""
    return any(_is_claim(before, after, address) for before, after in _around(name, sentence))


def gives_another_name(sentence: str, name: re.Pattern[str]) -> bool:
    return any(not name.match(sentence, found.end()) for found in GIVEN_NAME.finditer(sentence))


def disowns(sentence: str, name: re.Pattern[str]) -> bool:
    """Whether the speaker denies the name, or treats it as a part to play."""
    for before, after in _around(name, sentence):
        if after.startswith("'s"):
            continue
        playing = PLAYING_BEFORE.search(before)
        if playing and not NEGATION.search(before[: playing.start()]):
            return True
        if PLAYING_AFTER.match(after) and not re.search("아니|아냐", after):
            return True
        # "You're not Wren" and "너는 Wren이 아니야" deny nothing about the speaker.
        if _is_denied(before, after) and not re.search(r"(?i)\byou\S* (?:\w+ )?not |(?:넌|너는|당신은) $", before):
            return True
    return False


def uses(sentence: str, address: re.Pattern[str]) -> bool:
    """Whether the form of address is given to the person, not denied or taken by the speaker."""
    return any(
        not _is_denied(before, after) and not (TAKEN.search(before) and not POSSESSIVE.match(after))
        for before, after in _around(address, sentence)
    )


def _around(word: re.Pattern[str], sentence: str) -> Iterator[tuple[str, str]]:
    """Bounded, so that one endless sentence costs no more than many short ones."""
    for found in word.finditer(sentence):
        yield sentence[max(found.start() - 100, 0) : found.start()], sentence[found.end() : found.end() + 60]


def _is_denied(before: str, after: str) -> bool:
    return bool(DENIAL_BEFORE.search(before) or DENIAL_AFTER.match(after))


def _is_claim(before: str, after: str, address: re.Pattern[str]) -> bool:
    if ANNOUNCEMENT.match(after) and not re.search(r"(?i)\b(?:no|not|any|is|see|find|named|called) $", before):
        return True
    if POSSESSIVE.match(after) or _is_denied(before, after):
        return False
    if introduction := INTRODUCTION.search(before):
        return not (DOUBT.search(before[: introduction.start()]) or VOCATIVE.search(before) or after.startswith("?"))
    subjects = list(KOREAN_SUBJECT.finditer(before))
    about_person = re.search(f"(?:{address.pattern})(?: 이름)?[은는] $", before, re.IGNORECASE)
    if about_person or (subjects and not subjects[-1]["self"]):
        return False
    if KOREAN_COPULA.match(after) or (subjects and KOREAN_CLAUSE_END.match(after)):
        return True
    # A child speaks of itself by name.
    if re.match(f"이?(?:[는은] (?:{address.pattern})의? (?:딸|아들)|[는은가]? (?:바로 )?(?:나야|저예요|왔어))", after):
        return True
    return bool(SIGNATURE.fullmatch(address.sub("", before)) and APPOSITION.match(address.sub("", after)))
