"""A real home's path, as programs write it."""

import json
import re
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import pytest

from invariants.gate.spellings import respelled

OLD, NEW = "/home/아빠/my wren's 🌱 (1)", "/tmp/a copy/집"


def in_capitals(text):
    return re.sub(r"(?<=\\u)\w{4}", lambda digits: digits[0].upper(), json.dumps(text))


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (str, str),
        (json.dumps, json.loads),
        (in_capitals, json.loads),
        (lambda text: json.dumps(text).replace("/", "\\/"), json.loads),
        (lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"), json.loads),
        (lambda text: json.dumps(text).replace("/", "\\u002F").replace("'", "\\u0027"), json.loads),
        (lambda text: json.dumps(json.dumps(text)), lambda text: json.loads(json.loads(text))),
        (lambda text: "file://" + quote(text), lambda text: unquote(text.removeprefix("file://"))),
        (lambda text: quote(text, safe="()'"), unquote),
        (lambda text: re.sub("%..", lambda code: code[0].lower(), quote(text)), unquote),
        (lambda text: quote_plus("file://" + text), lambda text: unquote_plus(text).removeprefix("file://")),
    ],
)
def test_the_new_path_is_read_back_in_the_same_way(write, read):
    changed = respelled({OLD: NEW})(write(f"{OLD}/data").encode())
    assert read(changed.decode()) == f"{NEW}/data"


@pytest.mark.parametrize("text", [b"/mnt/data/x", b"\\/mnt\\/data", b"/data2", b"/data.old", b"http://host/data"])
def test_another_path_that_holds_it_stays(text):
    assert respelled({"/data": "/copy"})(text) == text


def test_the_longest_wins_and_other_bytes_stay():
    change = respelled({"/data": "/one", "/data/deep": "/two"})
    assert change(b"\xe9 /data/deep/x:/data/y cc -I/data \\n/data.") == b"\xe9 /two/x:/one/y cc -I/one \\n/one."
