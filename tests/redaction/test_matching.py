"""A known secret is hidden however it is written, and nothing else is touched."""

import base64
import html
import json
import string
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from invariants.drivers.launcher import DUMMY_KEY
from invariants.probe.words import plain
from invariants.redaction.matching import Redactor
from invariants.redaction.spelling import folded, origins
from invariants.report.text import shorten

AWKWARD = "Xq7\"f/9+K'é&<z\\n 4%41_P\nw8비밀=R2d"
QUOTINGS = {
    "as it is": str,
    "JSON": json.dumps,
    "JSON in JSON": lambda text: json.dumps(json.dumps(text, ensure_ascii=False)),
    "PHP's and Go's JSON": lambda text: json.dumps(text).replace("/", r"\/").replace("<", r"\u003c"),
    "repr": repr,
    "repr of bytes": lambda text: repr(text.encode()),
    "URL": quote,
    "form": quote_plus,
    "URL in a URL": lambda text: quote(quote(text, safe="")),
    "HTML": html.escape,
    "HTML twice": lambda text: html.escape(html.escape(text)),
    "folded": lambda text: shorten(text, 1000),
    "without Markdown": plain,
}
keys = st.text(string.ascii_letters + string.digits, min_size=12, max_size=60).map(lambda text: f"9x{text}")


def knowing(*secrets, public=()):
    return Redactor().knowing(secrets, public).hide


@pytest.mark.parametrize("quoting", QUOTINGS)
def test_any_quoting(quoting):
    hidden = knowing(AWKWARD)(f"before {QUOTINGS[quoting](AWKWARD)} after")
    assert hidden.replace("b'", "").translate(dict.fromkeys(b"\"'\\")) == "before [hidden] after"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_inside_base_64(user):
    encoded = base64.b64encode(f"{user}:tr0ub4dor-and-3".encode()).decode()
    assert encoded[8:14] not in knowing("tr0ub4dor-and-3")(f"sent {encoded}")


@given(keys, st.integers(0, 50), st.integers(8, 60))
def test_any_excerpt(key, start, length):
    piece = key[min(start, len(key) - 8) :][:length]
    assert knowing(key)(f"( …{piece}… )") == "( …[hidden]… )"


@given(keys, st.integers(1, 30))
def test_any_wrapping(key, width):
    assert knowing(key)("( " + "\n    ".join(textwrap.wrap(key, width)) + " )") == "( [hidden] )"


def test_a_cut_that_leaves_no_ellipsis():
    assert knowing("Zk81mQ0pLw73Hs6v")("refused: w73Hs6v, Lw73Hs6v") == "refused: w73Hs6v, [hidden]"


def test_secrets_that_overlap_or_hold_each_other():
    hide = knowing("wren-user", "wren-user:K3y9x0Tq", "x0Tq7788aabb", "hunter2")
    assert hide("wren-user:K3y9x0Tq7788aabb, wren-user, hunter2.") == "[hidden], [hidden], [hidden]."


@pytest.mark.parametrize(
    "text",
    [
        "a wrong password at 127.0.0.1 on 2031-03-03",
        "identity.whole is violated in zq0123456789",
        f"Bearer {DUMMY_KEY} and {DUMMY_KEY[:22]}…",
        "Basic authentication, Bearer authentication-scheme, a task-that-is-rather-long-in-name",
        "http://127.0.0.1:8080/a?to=me@example.org git+ssh://git@example.org/x https://me:${TOKEN}@example.org",
        "[hidden]",
    ],
)
def test_ordinary_text_stays(text):
    secrets = ["password-4711", "key-0123456789", "identity.whole-K3y9x0Tq", "violated", "hidden", "x9-2031-03-03"]
    assert knowing(*secrets, public=["identity.whole.json"])(text) == text


@pytest.mark.parametrize(
    "template",
    [
        *("sk-proj-{}", "sk-ant-api03-{}", "ghp_{}", "xoxb-{}", "AIza{}", "hf_{}", r"a\nsk-{}", "key%3Dsk-{}"),
        *("Bearer {}", "Basic {}==", "postgres://wren:p@{}@db/x", "https://{}@example.org", "eyJhbGciOiJIUzI1.eyJ{}.c"),
        "https://hooks.slack.com/services/T0/B0/{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\nA1==\n-----END RSA PRIVATE KEY-----",
        r"-----BEGIN PRIVATE KEY-----\n{0}\n{0}",
    ],
)
def test_a_key_that_no_config_names(template):
    hidden = knowing()(template.format("A1b2C3d4" * 4))
    assert "[hidden]" in hidden
    assert "A1" not in hidden


@given(st.lists(st.sampled_from([*"\\%&;#xun25aF _+é\n\x1c", "amp;", "&#1;", "&lt;", "%20", r"\u0041"])).map("".join))
def test_each_folded_character_has_an_origin(text):
    assert len(origins(text)) == len(folded(text))


@pytest.mark.parametrize(
    "unit", ["\\", "%25", "&amp;", "://a:", "://a:b@", "eyJ", "PRIVATE KEY----- ", "Bearer ", "9a"]
)
def test_a_long_text_that_repeats_itself(unit):
    """A search that started afresh at each repeat would not end."""
    assert knowing("9a" * 500, "Zk81mQ0pLw73")(unit * 50_000 + " . Zk81mQ0pLw73").endswith(". [hidden]")
