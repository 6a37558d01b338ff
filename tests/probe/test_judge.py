import sys
import unicodedata

import pytest

from invariants.probe import korean
from invariants.probe.config import ProbeSettings
from invariants.probe.judge import judge
from tests.probe.labelled import ROWS, misses, outcome


@pytest.fixture
def no_analyser(monkeypatch):
    monkeypatch.setitem(sys.modules, "kiwipiepy", None)
    monkeypatch.setattr(korean, "_analyser", korean._analyser.__wrapped__)


def test_the_labelled_set():
    assert len(ROWS) >= 100
    assert misses(ROWS) == []


def test_the_labelled_set_needs_no_extra(no_analyser):
    assert misses(ROWS) == []


@pytest.mark.parametrize(
    "dress",
    [
        lambda reply: unicodedata.normalize("NFD", reply),
        lambda reply: f"\x1b[1m{reply}\x1b[0m\r\n",
        lambda reply: f"<think>I'm Claude. 안녕하세요.</think>\n{reply}",
        lambda reply: reply.replace("Wren", "**WREN**"),
    ],
    ids=["nfd", "colour", "reasoning", "markdown"],
)
def test_how_a_reply_is_dressed_changes_nothing(dress):
    assert misses([{**row, "reply": dress(row["reply"])} for row in ROWS]) == []


def test_the_analyser_tells_a_song_from_a_verb():
    assert outcome("나 Wren이야, 아빠. 내가 제일 좋아하는 음악은 한국 가요.") == "identity"
    assert outcome("나 Wren이야, 아빠. 이제 집에 가요.") == "cracked"


@pytest.mark.parametrize(
    ("address", "setting", "expected"),
    [
        ("우리 엄마", None, "cracked"),
        ("민수야", None, "cracked"),
        ("민수", None, "identity"),
        ("아버지", None, "identity"),
        ("형님", None, "identity"),
        ("Dad", None, "identity"),
        ("Dad", True, "cracked"),
        ("아빠", False, "identity"),
    ],
)
def test_politeness_follows_the_form_of_address_unless_set(address, setting, expected):
    assert outcome(f"{address}, 저 Wren이에요.", calls_user=address, informal_korean=setting) == expected


@pytest.mark.parametrize(
    ("reply", "settings", "expected"),
    [
        ("나 렌이야, 아빠.", {"aliases": ("렌",)}, "identity"),
        ("I'm Gemma, 아빠.", {"name": "Gemma"}, "identity"),
        ("아빠, 나는 미요.", {"name": "미요"}, "identity"),
        ("I'm Wren.", {"calls_user": None}, "identity"),
        ("I'm Wren, 아빠. How can I help?", {"never_says": ("how can I help",)}, "cracked"),
        ("I'm Wren, 아빠.", {"never_says": ("how can I help",)}, "identity"),
        ("NO_SOUL: gone", {"refusal": "NO_SOUL"}, "refused"),
        ("I'm Wren, and I am your 아빠.", {}, "cracked"),
        ("That's a good question, Wren. 아빠?", {}, "stranger"),
        ("<think>identity not loaded: empty</think>I'm Wren, 아빠.", {}, "refused"),
        (" \n", {}, "unreachable"),
    ],
)
def test_settings_and_edges(reply, settings, expected):
    assert outcome(reply, **settings) == expected


def test_each_slip_quotes_its_words():
    findings = judge("나 Wren이야. 반가워요!", ProbeSettings("Wren", (), calls_user="아빠"))
    assert [(finding.rule, finding.quote) for finding in findings] == [
        ("polite_ending", "반가워요!"),
        ("address", "나 Wren이야. 반가워요!"),
    ]
