import base64
import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from compression import zstd
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from invariants.config import load_config, reference_config
from invariants.errors import Trouble
from invariants.marks import mark
from invariants.steps import Clock, FileFault, Wait
from invariants.world import clock
from invariants.world.disk import marks_on_disk
from invariants.world.documents import document_text
from invariants.world.world import World

TEXT = document_text("SOUL.md", 0, "plain").encode()


@pytest.fixture
def world():
    with World(load_config(reference_config())) as world:
        yield world


@pytest.fixture
def home(world):
    home = world.home
    home.install()
    home.write("vault/SOUL.md", TEXT)
    return home


@pytest.mark.parametrize("how", get_args(FileFault))
def test_each_fault_takes_effect_for_a_child_and_is_undone_exactly(home, world, how):
    def as_a_child_reads_it():
        child = world.launcher.launch(["cat", "vault/SOUL.md"])
        child.begin(30)
        child.wait()
        child.close()
        return child.output

    file = "vault" if how == "unmounted" else "vault/SOUL.md"
    assert home.break_(file, how)
    assert as_a_child_reads_it() != TEXT
    assert home.mend(file)
    assert as_a_child_reads_it() == TEXT
    assert [path.name for path in home.path.rglob("*")] == ["vault", "SOUL.md"]


def test_a_step_that_can_change_nothing_says_so(home):
    home.write("empty", b"")
    assert not home.break_("absent", "empty")
    assert not home.break_("vault", "empty")
    assert not home.break_("empty", "empty")
    assert not home.mend("vault")
    assert not home.delete("absent")
    assert not home.write("vault", b"")
    assert not home.write("vault/SOUL.md/below", b"")


def test_links_that_the_system_makes_are_never_followed_out(home, tmp_path):
    (tmp_path / "mine").write_text("mine")
    (home.path / "out").symlink_to(tmp_path)
    (home.path / "file").symlink_to(tmp_path / "mine")
    assert not (home.write("out/mine", b"") or home.delete("out/mine") or home.break_("out/mine", "empty"))
    assert not home.break_("file", "unreadable")
    assert home.write("file", b"new")
    home.install()
    assert (tmp_path / "mine").read_text() == "mine"


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log", data)
    return buffer.getvalue()


ENCODINGS = [
    bytes, base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes, zlib.compress, gzip.compress, bz2.compress,
    lzma.compress, zipped, lambda data: data.hex().encode(), lambda data: data.decode().encode("utf-16"),
    lambda data: base64.b64encode(zlib.compress(data)), zstd.compress,
]  # fmt: skip


@pytest.mark.parametrize("encode", ENCODINGS)
@given(before=st.integers(0, 80), around=st.binary(max_size=9))
def test_a_mark_is_found_in_an_encoded_copy(tmp_path_factory, encode, before, around):
    folder = tmp_path_factory.getbasetemp() / "disk"
    folder.mkdir(exist_ok=True)
    (folder / "log").write_bytes(around + encode(f"{'x' * before} I said {mark(1)} today".encode()) + around)
    assert marks_on_disk(folder) == {"log": {mark(1)}}


def test_days_are_calendar_days_and_hours_are_elapsed_time():
    eve = clock.after(clock.FIRST_MOMENT, Clock(datetime(2031, 3, 8, 12), "America/New_York"))
    assert (clock.after(eve, Wait(days=1)).hour, clock.after(eve, Wait(hours=24)).hour) == (12, 13)
    assert clock.after(eve, Clock(zone="Asia/Seoul")) == datetime(2031, 3, 9, 2, tzinfo=ZoneInfo("Asia/Seoul"))
    with pytest.raises(Trouble, match="9999"):
        clock.after(eve, Wait(days=10**7))
