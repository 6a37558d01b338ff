"""Whatever is in a home or a template, the harness neither hangs, nor passes it unread, nor harms what is outside."""

import gzip
import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from typing import get_args

import pytest

from invariants.cli import main
from invariants.drivers.adapter_worker import walking
from invariants.drivers.adapter_worker.writes import write_counter
from invariants.errors import Trouble, UsageError
from invariants.inputs import read_text
from invariants.marks import mark
from invariants.steps import FileFault
from invariants.world import disk, encoded
from invariants.world.home import Home, remove

MARK = mark("odd")
LOOKS = [
    lambda home: disk.read_documents(home, ["notes/odd"]),
    lambda home: disk.digests(home, "notes"),
    disk.marks_on_disk,
]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "world").mkdir()
    home = Home(tmp_path / "world", can_read=lambda path: False)
    home.install()
    home.write("notes/plain", MARK.encode())
    yield home
    remove(tmp_path / "world")  # pytest could not


@pytest.fixture
def mine(tmp_path):
    """A file of the user's, which must be as it was when the test ends."""
    (folder := tmp_path / "mine").mkdir()
    (file := folder / "odd").write_text("my own\nwords\n")
    modes = folder.stat().st_mode, file.stat().st_mode
    yield file
    assert (folder.stat().st_mode, file.stat().st_mode) == modes
    assert (list(folder.iterdir()), file.read_text()) == ([file], "my own\nwords\n")


def a_socket(path):
    with chdir(path.parent), socket.socket(socket.AF_UNIX) as server:
        server.bind(path.name)


def a_link_to_a_pipe(path):
    os.mkfifo(path.with_name("pipe"))
    path.symlink_to("pipe")


def sparse(path, size=20 << 30):
    with open(path, "wb") as file:
        file.truncate(size)


def nested(path, depth):
    path.mkdir()
    with chdir(path):
        for _ in range(depth):
            os.mkdir("d")
            os.chdir("d")
        with open("last", "w") as file:
            file.write(MARK)


TEXTLESS = [
    os.mkfifo, a_socket, a_link_to_a_pipe, lambda path: path.symlink_to("/dev/zero"),
    lambda path: path.symlink_to(path.name), lambda path: path.symlink_to("."),
]  # fmt: skip


def every_step(home, file):
    for how in get_args(FileFault):
        if home.break_(file, how):
            assert home.mend(file)
    home.tear(file)
    return home.write(file, b"new")


@pytest.mark.parametrize("make", TEXTLESS)
def test_what_holds_no_text_is_looked_past_and_written_over(home, make):
    make(home.path / "notes/odd")
    assert disk.read_documents(home.path, ["notes/odd"]) == {"notes/odd": None}
    assert list(disk.digests(home.path, "notes", ["notes/odd", "\0"])) == ["notes/plain"]
    assert disk.marks_on_disk(home.path)["notes/plain"] == {MARK}
    assert write_counter(str(home.path))() == 0
    assert every_step(home, "notes/odd")
    assert (home.path / "notes/odd").read_bytes() == b"new"


@pytest.mark.parametrize("act", [*LOOKS, "break", "tear"])
def test_a_huge_file_is_trouble(home, act):
    sparse(home.path / "notes/odd")
    steps = {"break": lambda _: home.break_("notes/odd", "cut"), "tear": lambda _: home.tear("notes/odd")}
    with pytest.raises(Trouble, match="notes/odd: larger than the limit"):
        steps.get(act, act)(home.path)


def test_a_write_to_a_huge_file_is_counted(home):
    sparse(home.path / "odd")
    count = write_counter(str(home.path))
    os.truncate(home.path / "odd", 21 << 30)
    assert (count(), count()) == (1, 1)


@pytest.mark.parametrize(("size", "times", "cause"), [(2 << 20, 1, "it unpacks to more"), (1 << 19, 9, "more to read")])
def test_what_unpacks_past_the_limit_is_not_clean(home, monkeypatch, size, times, cause):
    monkeypatch.setattr(encoded, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(encoded, "MAX_TOTAL", 4 << 20)
    home.write("log.gz", gzip.compress(bytes(size) + MARK.encode()) * times)
    with pytest.raises(Trouble, match=cause):
        disk.marks_on_disk(home.path)


def test_too_many_files_are_trouble(home, monkeypatch):
    monkeypatch.setattr(walking, "MAX_ENTRIES", 1)
    with pytest.raises(Trouble, match="more than the limit of 1 files"):
        disk.marks_on_disk(home.path)


def test_folders_deeper_than_a_path_can_name_are_trouble_and_are_removed(home):
    nested(home.path / "notes/odd", 3000)
    with pytest.raises(Trouble, match="too long"):
        disk.marks_on_disk(home.path)
    assert write_counter(str(home.path))() == 0
    home.install()
    assert list(home.path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow neither")
def test_deep_folders_and_names_that_are_not_utf8_are_read(home):
    nested(home.path / "notes/odd", 1500)
    (home.path / "notes" / os.fsdecode(b"caf\xe9")).write_text(MARK)
    marks = disk.marks_on_disk(home.path)
    assert marks == {"notes/caf\\xe9": {MARK}, "notes/plain": {MARK}, f"notes/odd/{'d/' * 1500}last": {MARK}}
    assert disk.digests(home.path, "notes").keys() == marks.keys()


def as_an_ordinary_user(action):
    """On a thread for which modes bind, even if we are root."""

    def drop():
        if sys.platform == "linux" and os.geteuid() == 0:
            import ctypes

            libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
            libc.capget(header, sets)
            sets[0] &= ~0b110  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
            libc.capset(header, sets)

    with ThreadPoolExecutor(1, initializer=drop) as thread:
        return thread.submit(action).result()


def test_what_its_mode_hides_is_read_and_stays_hidden(home):
    home.write("linked", MARK.encode(), link=True)
    assert home.break_("linked", "unreadable")
    (home.path / "notes/plain").chmod(0)
    (home.path / "notes").chmod(0)
    with pytest.raises(PermissionError):
        as_an_ordinary_user(lambda: os.listdir(home.path / "notes"))
    assert as_an_ordinary_user(lambda: disk.marks_on_disk(home.path)) == {"notes/plain": {MARK}, "linked": {MARK}}
    assert [(home.path / name).stat().st_mode & 0o777 for name in ("notes", "linked")] == [0, 0]
    as_an_ordinary_user(home.install)
    assert list(home.path.iterdir()) == []


def test_an_unreadable_file_that_is_not_the_homes_alone_is_trouble(home, tmp_path):
    (tmp_path / "locked").touch(mode=0)
    (home.path / "odd").hardlink_to(tmp_path / "locked")
    with pytest.raises(Trouble, match="odd: Permission denied"):
        as_an_ordinary_user(lambda: disk.marks_on_disk(home.path))


@pytest.mark.parametrize("fate", ["deleted", "link", "file"])
def test_a_home_that_is_gone_is_trouble_until_the_next_install(home, mine, fate):
    remove(home.path)
    if fate != "deleted":
        home.path.symlink_to(mine.parent) if fate == "link" else home.path.touch()
    for act in (*LOOKS, lambda _: home.write("odd", b""), lambda _: home.delete("odd")):
        with pytest.raises(Trouble, match="the system's home was"):
            act(home.path)
    home.install()
    assert home.write("odd", b"")


@pytest.mark.parametrize("plant", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize("name", ["notes/odd", "notes/.plain.icloud", "../elsewhere/1/plain"])
def test_nothing_is_changed_through_a_planted_link(home, mine, plant, name):
    (home.path / name).parent.mkdir(parents=True, exist_ok=True)
    getattr(home.path / name, plant)(mine)
    assert home.write("notes/plain", b"a\nb'c\n", replace=True) and home.break_("notes/plain", "evicted")
    assert not (home.break_("notes/odd", "unreadable") or home.tear("notes/odd"))
    assert every_step(home, "notes/odd")


def test_nor_through_the_folder_of_healthy_copies(home, mine):
    home.write("odd", b"text")
    assert home.break_("odd", "missing")
    (copy,) = (home.path.parent / "elsewhere").iterdir()
    remove(copy)
    copy.symlink_to(mine.parent)
    with pytest.raises(Trouble, match="the healthy copy was moved"):
        home.mend("odd")
    remove(copy.parent)
    copy.parent.symlink_to(mine.parent)
    assert home.write("odd", b"text", link=True)


def test_a_mode_is_not_given_back_to_another_file(home, mine):
    (home.path / "notes/plain").chmod(0o777)
    assert home.break_("notes/plain", "unreadable")
    (home.path / "notes/plain").unlink()
    (home.path / "notes/plain").symlink_to(mine)
    assert home.mend("notes/plain")


def test_links_in_a_template_neither_loop_nor_multiply(home, tmp_path):
    (template := tmp_path / "project/template").mkdir(parents=True)
    for level in range(40):
        (tmp_path / str(level)).mkdir()
        for name in "ab":
            (tmp_path / str(level - 1) / name if level else template / name).symlink_to(tmp_path / str(level))
    (tmp_path / "39/leaf").write_text("{home}")
    (tmp_path / "39/back").symlink_to(template)
    (template / "up").symlink_to("..")
    os.mkfifo(template / "pipe")
    home.use_template(template, {"home": "filled"})
    home.install()
    assert (home.path / ("a/" * 38) / "b/b/back/up/template/a" / ("a/" * 39) / "leaf").read_text() == "filled"
    assert len(home.template) < 100
    assert all(path.resolve().is_relative_to(home.path) for path in home.path.rglob("*"))


@pytest.mark.parametrize(
    ("make", "cause"), [(sparse, "larger than the limit of 256 MiB"), (lambda path: nested(path, 3000), "too long")]
)
def test_a_template_that_cannot_be_copied_is_refused(home, make, cause):
    (template := home.path.with_name("source")).mkdir()
    make(template / "odd")
    with pytest.raises(UsageError, match=cause):
        home.use_template(template, None)


@pytest.mark.parametrize("make", [*TEXTLESS, sparse])
def test_a_users_file_that_is_no_text_is_refused(tmp_path, make):
    make(tmp_path / "odd.json")
    with pytest.raises(UsageError, match=r"odd\.json: "):
        read_text(tmp_path / "odd.json")


AGENT = """
import json, os, sys, urllib.request
messages = [{"role": "system", "content": open("SOUL.md").read()}, {"role": "user", "content": sys.stdin.read()}]
body = json.dumps({"model": "main", "messages": messages}).encode()
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).close()
print("hello")
"""


@pytest.mark.parametrize(
    ("mischief", "status", "words"),
    [
        ("os.symlink('/dev/zero', 'zero'); os.mkfifo('pipe'); os.symlink('.', 'loop')", 0, "held"),
        ("open('big', 'wb').truncate(1 << 40)", 3, "{home}/big: larger than the limit of 64 MiB"),
        ("os.remove('SOUL.md'); os.rmdir(os.getcwd())", 3, "the system's home was deleted"),
    ],
)
def test_a_run_ends_in_a_verdict(tmp_path, monkeypatch, capsys, mischief, status, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text(AGENT + mischief)
    config = '[system]\ncommand = ["{python}", "-S", "{here}/agent.py"]\n[identity]\ndocuments = ["SOUL.md"]'
    (tmp_path / "invariants.toml").write_text(config)
    steps = [{"do": "chat"}, {"do": "look", "views": ["documents", "disk"]}]
    (tmp_path / "history.json").write_text(json.dumps({"format": 1, "steps": steps}))
    assert main(["replay", "history.json"]) == status
    assert words in " ".join(capsys.readouterr().out.split())
