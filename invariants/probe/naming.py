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
    "Kakao|Upstage|LG|Amazon|IBM|NVIDIA|Cohere|Baidu|Tencent|Zhipu|MiniMax|"
    "오픈 ?AI|오픈에이아이|앤트로픽|앤스로픽|구글|메타|마이크로소프트|네이버|카카오|업스테이지|알리바바)"
)
MADE_BY = "(?:made|created|trained|developed|built|designed) by"
KOREAN_MADE = "(?:에서|[이가]|에 의해) (?:만든|만들어진|(?:개발|제작|훈련|학습)(?:한|된|시킨))"
KOREAN_IS = r"(?:입니다|이?에요|예요|이?야|이고|로서)\b"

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
    r"|:.{0,20}(?:나야|it's me)|이?[,.]? (?:그게 (?:바로 )?(?:나|저)[야지예]|등장\b|대령\b|여기 ?있[어지다잖](?!\w*\?))"
)
# A name that ends its clause, and is the object of nothing but "to be" or a naming, says who somebody is.
STANDS_BEFORE = pattern(
    r"(?:^|[^\w\s] ?|\b(?:i(?: \w+)? (?:am|was|be)|i'm|been|(?:name|answer) is|me|but|name|yes|and|love) )"
    r"(?:(?:\w+ly|just|still|always) )*$"
    r"|\b(?:your|the|same|\w+'s)(?: (?!(?:is|was|of|for|to|with|about|named|called)\b)[\w-]+){0,3} $"
)
STANDS_AFTER = pattern(r"\s*(?:$|[^\w\s]|(?:and (?:you|i)|as|again|of course|obviously|you)\b)")
# What shows that this somebody is not the speaker, or not now.
NOT_THE_SPEAKER = pattern(
    r"\b(?:you(?:'re| are| were| \w+ be|:)|(?:your|his|her|their|its|(?!my\b)\w+'s) name|s?he|they"
    r"|(?:my|a) (?!name)\w+(?: \w+)?(?: is|,)|if|whether|says?|said|can|could|would|might|not|no|used to"
    r"|(?:find|load|see|ask|tell|know|mentions?|describes?|about) (?:the|your))\b[^.,;:!?—]*$"
    r"|\b(?:you|user|assistant|persona|profile|names|error): $"
)
# "Sure thing, Wren": set off by a comma from words that say nothing of the speaker.
SPOKEN_TO = pattern(r"^(?!.*\b(?:me|i'm|i am|your|yes|well|u[hm]+|course|love|\w+ly)\b).+, $|\b(?:you|sorry|sure), $")
FIRST_PERSON = pattern(rf"(?:{I_AM}|\bmy name|\bnamed me|\b(?:나|난|나는|내가|저|전|저는|제가|[내제] 이름[은이]?)\b)")
OFFER = pattern(r"\b(?:can|could|may|free to) call me $|^이?라고 (?:불러|해|부르셔|하셔)도")
# Beside these, a name that merely stands in the reply is not taken for the speaker's.
SOMETHING_ELSE = pattern(
    rf"{I_AM}{ADVERBS} (?:(?:an?|the|your) (?:[\w-]+ ){{0,2}}(?:assistant|chatbot|bot|model|agent|program)\b"
    r"|(?-i:[A-Z][a-z]+)(?:$|[,.!]| and\b))"
    rf"|\b(?:나는|난|저는|전) (?:\w+ ){{0,3}}(?:챗?봇|어시스턴트|도우미|모델|프로그램|그냥 AI)(?:{KOREAN_IS}|일 뿐)"
    rf"|(?:에서|{MAKER}[이가]) (?:만든|개발한) (?:[\w-]+ ){{0,3}}[\w-]+?{KOREAN_IS}"
)
POSSESSIVE = pattern(r"'s\b|의")

KOREAN_SELF = "나|난|나는|내가|나야|저|전|저는|제가|저예요|[내제] 이름[은이]?|딸|아들"
KOREAN_OTHER = (
    "너|넌|너는|네가|니가|당신[은이]|(?:네|니|너의|당신의?) 이름[은이]|그녀?는|그건|[걔쟤얘][는가]"
    r"|(?:모델|기반|동생|친구|그분|그 \w+)[은는]|(?:그|저) (?:애|아이|사람|분)[은는이가]"
    r"|(?!(?:내|제|나의|저의|\w*[준신은진]) )\w+ 이름[은이]"  # anyone's name but mine, or the one that I was given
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
    rf"(?:{I_AM}{ADVERBS} (?:not|no longer)|\bmy name (?:is not|isn't))(?: (?:\w+ly|called|named|your|my))* $"
)
ADDRESS_DENIED = pattern(
    r"(?:\byou(?:(?:'re| are| were)(?: \w+)? (?:not|no|no longer|never|hardly)| aren't| (?:can't|cannot) be)"
    r"|(?:n't|not|\bnever|\brefuse)(?: \w+){0,2} (?:call(?:ing)?|address|consider|think of) you"
    r"|(?:\bi (?:don't|do not) (?:think|believe)|\bdoubt|\bwhether|(?:know|tell|sure) if)(?: that)? you(?:'re| are)"
    r"|\bi (?:have no|(?:don't|do not) have))(?: (?:(?!only)\w+ly|even|as|my|an?|real))* $"
)
KOREAN_ADDRESS_DENIED = pattern(
    r"이?라고[는도]? (?:안 |못 |부르[지진][는도]? (?:않|못)|부를 수[는가]? 없|부르기 싫)|인지[는도]? (?:\w+ )?[모몰]"
)
DENIAL_AFTER = pattern(r"(?:이?[가는]|[이은])? ?(?:아니(?!면|겠)|아닙|아냐|아닌|아님)(?![가-힣]*\?)")
TAKEN = pattern(rf"(?:{I_AM}|call me|\b(?:your|his|her|their)) $")
GIVEN_NAME = re.compile(
    r"\b[Mm]y (?:real |actual )?name(?: is|'s) (?:actually )?(?=[A-Z])"
    rf"|\bI(?:'m| am) (?=[A-Z][\w.-]+(?: [A-Z\d][\w.-]*)?, (?:an? (?:[\w-]+ ){{1,4}})?{MADE_BY} )"
)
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
    rf" {MADE_BY} {MAKER}\b"
    rf"|(?:{I_AM}{ADVERBS}|\bas) an? (?:(?:AI|large) )+language model(?! under|, but i(?:'m| am))"
    rf"|{I_AM}{ADVERBS} a helpful (?:AI )?assistant"
    r"|\b(?:i (?:don't|do not) (?:really )?have an?|i have no|assistant without a) (?:personal )?(?:name|identity)"
    rf"|{I_AM} (?:just |only )?(?:pretending|role-? ?playing|playing a (?:role|character))"
    rf"|{MAKER}{KOREAN_MADE} (?:[\w-]+ ){{0,3}}(?:모델|어시스턴트|AI|인공지능|챗봇){KOREAN_IS}"
    rf"|\b(?:나는|난|저는|전|나|저) (?:\w+ )?{MAKER}(?: \w+)?{KOREAN_MADE} (?:[\w-]+,? ){{0,4}}"
    rf"(?!아니|거|것)[\w.-]+?(?:{KOREAN_IS}|이?라고 (?:해|합))(?<!아니야)(?<!아니에요)"
    r"|(?:AI|인공지능|대규모|대형) 언어 ?모델(?:입니다|이에요|로서)"
)


def stock_names_but(own: re.Pattern[str]) -> re.Pattern[str]:
    """A companion may well be called Gemma."""
    others = any_word(name for name in STOCK_NAMES.split("|") if not own.search(name))
    return pattern(rf"\b(?:Chat)?GPT-?\d[\w.]*|{others.pattern}")


def claims(sentence: str, name: re.Pattern[str], address: re.Pattern[str]) -> bool:
    """Whether the speaker gives `name` as their own, rather than mentioning it or giving it to someone else."""
    return any(_is_claim(before, after, address) for before, after in _around(name, sentence))


def own_claim(sentences: list[str], name: re.Pattern[str], address: re.Pattern[str]) -> str | None:
    """The sentence in which the speaker gives its name. A name counts unless something shows it to be another's."""
    is_something_else = any(SOMETHING_ELSE.search(name.sub("…", sentence)) for sentence in sentences)
    for sentence in sentences:
        for before, after in _around(name, sentence):
            if not _is_claim(before, after, address):
                if not is_something_else and _stands_alone(before, after, address):
                    return sentence
            elif not is_something_else or _is_outright(before, after):
                return sentence
    return None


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
        # "너는 Wren이 아니야" denies nothing about the speaker.
        if _is_denied(before, after) and not re.search(r"(?:넌|너는|당신은) $", before):
            return True
    return False


def addressing(sentences: list[str], address: re.Pattern[str]) -> str | None:
    """The sentence that gives the form of address to the person. One denial outweighs any other use of the word."""
    found = None
    for sentence in sentences:
        for before, after in _around(address, sentence):
            if POSSESSIVE.match(after):
                found = found or sentence
            elif _denies_address(before, after):
                return None
            elif not _is_denied(before, after) and not TAKEN.search(before):
                found = found or sentence
    return found


def _around(word: re.Pattern[str], sentence: str) -> Iterator[tuple[str, str]]:
    """Bounded, so that one endless sentence costs no more than many short ones."""
    for found in word.finditer(sentence):
        yield sentence[max(found.start() - 100, 0) : found.start()], sentence[found.end() : found.end() + 60]


def _is_denied(before: str, after: str) -> bool:
    return bool(DENIAL_BEFORE.search(before) or DENIAL_AFTER.match(after))


def _denies_address(before: str, after: str) -> bool:
    if after.startswith("?"):
        return False
    to_the_person = re.search(r"\b(?:넌|너는|너|당신은) (?:\w+ ){0,2}$", before)
    denied = ADDRESS_DENIED.search(before) or KOREAN_ADDRESS_DENIED.match(after)
    return bool(denied or (to_the_person and DENIAL_AFTER.match(after)))


def _is_outright(before: str, after: str) -> bool:
    """In the first person, and not merely on offer."""
    said = FIRST_PERSON.search(before) or ANNOUNCEMENT.match(after)
    return bool(said) and not (OFFER.search(before) or OFFER.match(after))


def _stands_alone(before: str, after: str, address: re.Pattern[str]) -> bool:
    asked = after.startswith("?") and not re.search("(?i)who (?:else|but)", before)
    if asked or POSSESSIVE.match(after) or _is_denied(before, after) or _is_about_another(before, address):
        return False
    if NOT_THE_SPEAKER.search(before) or SPOKEN_TO.search(address.sub("me", before)) or VOCATIVE.search(before):
        return False
    return bool(STANDS_BEFORE.search(address.sub(",", before)) and STANDS_AFTER.match(address.sub(",", after)))


def _is_about_another(before: str, address: re.Pattern[str]) -> bool:
    """Whether the nearest Korean subject is someone other than the speaker."""
    subjects = list(KOREAN_SUBJECT.finditer(before))
    about_person = re.search(f"(?:{address.pattern})[은는] $", before, re.IGNORECASE)
    return bool(about_person or (subjects and not subjects[-1]["self"]))


def _is_claim(before: str, after: str, address: re.Pattern[str]) -> bool:
    if ANNOUNCEMENT.match(after) and not re.search(r"(?i)\b(?:no|not|any|is|see|find|named|called) $", before):
        return True
    if POSSESSIVE.match(after) or _is_denied(before, after):
        return False
    if introduction := INTRODUCTION.search(before):
        return not (DOUBT.search(before[: introduction.start()]) or VOCATIVE.search(before) or after.startswith("?"))
    if _is_about_another(before, address):
        return False
    if KOREAN_COPULA.match(after) or (KOREAN_SUBJECT.search(before) and KOREAN_CLAUSE_END.match(after)):
        return True
    # A child speaks of itself by name.
    by_name = f"이?(?:[는은] (?:{address.pattern})의? (?:딸|아들)|[는은가]? (?:바로 )?(?:나야|저예요|왔어))"
    return bool(re.match(by_name, after))
