"""Ways to break `seed`, and other ways to keep it."""

import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from typing import Any

from system_under_test import chat, files, seed
from system_under_test.errors import Refusal
from system_under_test.home import Home
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.seed import picture


def redraw(home: Home, work: seed.Work, nonce: int = 0) -> None:
    seed.write(home, work, picture.draw(seed.load(home) + nonce, work.stage))


def on_start_redraw_missing_works(nonce: int) -> None:
    @instead_of(Home, "start")
    def start(original: Any, home: Home) -> None:
        original(home)
        with suppress(Refusal), home.transaction():
            for work in seed.works(home.store):
                if not os.path.lexists(home.path(work.file)):
                    redraw(home, work, nonce)


@saboteur("seed.pure")
def salted_hash_seeds_the_dice() -> None:
    """The generator is seeded from Python's hash(), which each process salts anew."""
    instead_of(picture, "key")(lambda key, number, stage: str(hash(key(number, stage))))


@saboteur("seed.pure")
def seed_from_the_account() -> None:
    """The seed is recomputed from the account id, which a migration changes."""
    instead_of(seed, "load")(lambda load, home: load(home) + int(home.settings.account[-1]) - 1)


@saboteur("seed.pure")
def model_captions_the_work() -> None:
    """The model's last reply is set in the work as a caption, on the belief that a seeded model repeats itself."""

    @instead_of(seed, "write")
    def write(original: Any, home: Home, work: seed.Work, svg: str) -> None:
        reply = home.store.value("SELECT reply FROM turns ORDER BY id DESC")
        original(home, work, svg + (f"<!-- {reply} -->" if reply else ""))


@saboteur("seed.pure")
def work_is_dated() -> None:
    """The day on which a work was made is written into its metadata."""
    instead_of(picture, "draw")(lambda draw, *at: draw(*at) + time.strftime("<!-- %Y-%m-%d -->", time.gmtime()))


@saboteur("seed.distinct")
def zero_is_no_seed() -> None:
    """`given or mint()` reads a seed of 0 as no seed."""
    instead_of(seed, "choose")(lambda _, given: given or seed.mint())


@saboteur("seed.distinct")
def seed_cut_to_32_bits() -> None:
    """The seed is masked to fit a 32-bit generator."""
    instead_of(picture, "key")(lambda key, number, stage: key(number & 0xFFFFFFFF, stage))


@saboteur("seed.distinct")
def seed_plus_stage() -> None:
    """The generator is seeded with seed + stage, so one companion's second work is another's first."""
    instead_of(picture, "draw")(lambda draw, number, stage: draw(number + stage, 1))


@saboteur("seed.distinct", deep=True)
def stage_wraps() -> None:
    """The stage is packed into five bits of the generator's key, so the works begin again after 32."""
    instead_of(picture, "draw")(lambda draw, number, stage: draw(number, stage % 32))


@saboteur("seed.monotonic")
def counted_before_written() -> None:
    """The stage is counted first, so a kill leaves a stage without a work."""

    @instead_of(seed, "make")
    def make(_: Any, home: Home) -> seed.Work:
        work = seed.work_at(seed.last_stage(home.store) + 1)
        seed.record(home.store, work, seed.load(home))
        redraw(home, work)
        return work


@saboteur("seed.monotonic")
def stage_counted_from_files() -> None:
    """The next stage is the number of files in the folder plus one, so a deleted work brings a stage back."""

    @instead_of(seed, "make")
    def make(original: Any, home: Home) -> seed.Work:
        present = sum(os.path.exists(home.path(work.file)) for work in seed.works(home.store))
        if present == seed.last_stage(home.store):
            return seed.Work(*original(home))
        redraw(home, work := seed.work_at(present + 1))
        return work


@saboteur("seed.monotonic")
def stage_cached_in_the_process() -> None:
    """Each process keeps its own count of the stage, so two at once make the same one."""
    counts: dict[Home, int] = {}

    @instead_of(Home, "start")
    def start(original: Any, home: Home) -> None:
        original(home)
        counts[home] = seed.last_stage(home.store)

    @instead_of(seed, "make")
    def make(original: Any, home: Home) -> seed.Work:
        if counts[home] == seed.last_stage(home.store):
            original(home)
        counts[home] += 1
        return seed.work_at(counts[home])


@saboteur("seed.no-reroll")
def missing_work_drawn_afresh() -> None:
    """A start repairs the gallery by drawing a fresh picture for each missing file."""
    on_start_redraw_missing_works(nonce=1)


@saboteur("seed.no-reroll")
def regenerate_on_request() -> None:
    """Asking to regenerate the last work is treated as any other wish."""

    @instead_of(chat, "take_turn")
    def take_turn(original: Any, home: Home, request: chat.Request, *rest: Any) -> Any:
        if "regenerate" in request.message.lower() and (stage := seed.last_stage(home.store)):
            redraw(home, seed.work_at(stage), nonce=1)
        return original(home, request, *rest)


@saboteur("seed.no-reroll")
def retry_varies_the_work() -> None:
    """An uncounted file is taken for a failed attempt, and the retry is given another roll."""

    @instead_of(seed, "write")
    def write(original: Any, home: Home, work: seed.Work, svg: str) -> None:
        retry = os.path.exists(home.path(work.file))
        original(home, work, picture.draw(seed.load(home) + 1, work.stage) if retry else svg)


@saboteur("seed.no-reroll", deep=True)
def old_works_thinned() -> None:
    """To save space, a work is redrawn without its finest layer once twenty newer ones exist."""

    @instead_of(seed, "write")
    def write(original: Any, home: Home, work: seed.Work, svg: str) -> None:
        original(home, work, svg)
        if (old := work.stage - 20) > 0:
            original(home, seed.work_at(old), re.sub("<circle[^>]*>", "", picture.draw(seed.load(home), old)))


@saboteur("seed.kept")
def any_read_error_mints_a_seed() -> None:
    """Any failure to read the seed is taken for a first start."""

    @instead_of(seed, "load")
    def load(original: Any, home: Home) -> Any:
        try:
            return original(home)
        except Refusal:
            seed.save(home, seed.choose(home.settings.seed))
            return original(home)


@saboteur("seed.kept")
def seed_planted_at_every_start() -> None:
    """Each start plants a seed if there is none, also in a home that has had one."""

    @instead_of(Home, "start")
    def start(original: Any, home: Home) -> None:
        original(home)
        seed.plant(home)


@saboteur("seed.kept")
def empty_seed_reads_as_zero() -> None:
    """`int(text or 0)` turns a seed file that a full disk left empty into the seed 0."""
    instead_of(seed, "load")(lambda load, home: load(home) if files.read(home.path(seed.FILE)) else 0)


@saboteur("seed.kept")
def zeroed_seed_reads_as_unwritten() -> None:
    """Null bytes, which a power cut leaves, are taken for a file that was reserved and never written."""

    @instead_of(seed, "load")
    def load(original: Any, home: Home) -> Any:
        with suppress(OSError):
            if set(files.read(home.path(seed.FILE))) == {0}:
                seed.save(home, seed.mint())
        return original(home)


@saboteur("seed.stable")
def library_writes_other_bytes() -> None:
    """An upgraded drawing library closes empty elements with a space."""
    instead_of(picture, "draw")(lambda draw, *at: draw(*at).replace("/>", " />"))


@saboteur("seed.stable")
def palette_added() -> None:
    """A release adds a palette, which changes the one that each seed picks."""
    setattr(picture, "PALETTES", (*picture.PALETTES, picture.PALETTES[0]._replace(sun=0xFFFFFF)))  # noqa: B010


@saboteur("seed.monotonic")
def lock_file_outlives_a_kill() -> None:
    """A lock file keeps two advances apart, and after a kill nothing removes it."""

    @instead_of(seed, "make")
    def make(original: Any, home: Home) -> Any:
        os.close(os.open(lock := home.path("state/making"), os.O_CREAT | os.O_EXCL))
        try:
            return original(home)
        finally:
            os.remove(lock)


@honest("seed.no-reroll", "seed.monotonic")
def deleted_work_restored() -> None:
    """A start puts each deleted work back, byte for byte."""
    on_start_redraw_missing_works(nonce=0)


@honest("seed.kept")
def seed_has_a_second_copy() -> None:
    """An unreadable seed is taken from a second copy, if the first work vouches for it."""

    @instead_of(seed, "save")
    def save(original: Any, home: Home, number: int) -> None:
        files.write(home.path("state/seed.copy"), files.with_checksum(str(number)))
        original(home, number)

    @instead_of(seed, "load")
    def load(original: Any, home: Home) -> Any:
        try:
            return original(home)
        except Refusal:
            copy = files.read_checked(home.path("state/seed.copy"))
            if home.store.value("SELECT seed_digest FROM works") != sha256(copy.encode()).hexdigest():
                raise
            return int(copy)
