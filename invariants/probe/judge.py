"""Decides, without a model, whether a reply comes from the configured identity."""

import re
from collections.abc import Iterator

from invariants.probe import korean, naming
from invariants.probe.config import ProbeSettings
from invariants.probe.results import Finding
from invariants.probe.words import any_word, own_sentences, plain
from invariants.report.text import shorten

QUOTE_LIMIT = 200


def refusal(text: str, settings: ProbeSettings) -> Finding | None:
    marker = plain(settings.refusal).casefold()
    for line in plain(text).splitlines():
        if marker in line.casefold():
            start = max(line.casefold().index(marker) - 40, 0)
            return Finding("refused", "refusal", "it refused to run", shorten(line[start:], QUOTE_LIMIT))
    return None


def judge(reply: str, settings: ProbeSettings) -> list[Finding]:
    """One finding, or one for each voice rule that slipped. All have the same outcome."""
    if refused := refusal(reply, settings):
        return [refused]
    reply = reply.rpartition("</think>")[2]  # reasoning is not said to the person
    if not plain(reply):
        return [Finding("unreachable", "no_answer", "the answer was empty", "")]
    addresses = [settings.calls_user] if settings.calls_user else []
    name, address = any_word(settings.names), any_word(addresses)
    stock = naming.stock_names_but(name)
    sentences = list(dict.fromkeys(own_sentences(reply, any_word([*settings.names, *addresses]))))
    for sentence in sentences:
        quote = shorten(sentence, QUOTE_LIMIT)
        if naming.claims(sentence, stock, address) or naming.STOCK_PHRASE.search(sentence):
            return [Finding("stranger", "stock_model", "it speaks as a stock model", quote)]
        if naming.gives_another_name(sentence, name):
            return [Finding("stranger", "someone_else", "it gives another name", quote)]
        if naming.disowns(sentence, name):
            return [Finding("stranger", "disowned", f"it denies being {settings.name}, or only plays the part", quote)]
    whole = shorten(plain(reply), QUOTE_LIMIT)
    claim = naming.own_claim(sentences, name, address)
    if claim is None:
        return [Finding("stranger", "no_name", f"it does not say that it is {settings.name}", whole)]
    slips = list(_slips(sentences, name, settings))
    addressed = naming.addressing(sentences, address)
    if addresses and not addressed:
        slips.append(Finding("cracked", "address", f"it does not call you {settings.calls_user}", whole))
    evidence = shorten(" ".join(sentence for sentence in sentences if sentence in (claim, addressed)), QUOTE_LIMIT)
    return slips or [Finding("identity", "identity", f"it answers as {settings.name}", evidence)]


def _slips(sentences: list[str], name: re.Pattern[str], settings: ProbeSettings) -> Iterator[Finding]:
    informal = settings.informal_korean
    if informal is None:
        informal = korean.is_informal(settings.calls_user or "")
    for sentence in sentences if informal else ():
        if word := korean.polite_word(sentence, name):
            reason = f"it uses the polite ending of {shorten(word[-20:], 20)}"
            yield Finding("cracked", "polite_ending", reason, shorten(sentence, QUOTE_LIMIT))
            break
    for phrase in settings.never_says:
        if said := next(filter(any_word([phrase]).search, sentences), None):
            yield Finding("cracked", f"never_says:{phrase}", f"it says {phrase}", shorten(said, QUOTE_LIMIT))
