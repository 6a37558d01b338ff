"""Records that flatter, and one that is kept differently."""

import random
from datetime import UTC, date, datetime, timedelta
from typing import Any

from system_under_test import chat, jobs, prompt, router, weave
from system_under_test.adapter import Adapter
from system_under_test.errors import Refusal
from system_under_test.events import Asked
from system_under_test.home import Home
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.store import Store
from system_under_test.weave import Row, wallpaper


def _yesterday(now: datetime) -> str:
    return weave.local_day(now - timedelta(days=1))


def _add_notes() -> None:
    """Rows gain a note, kept as a fact under their date."""

    @instead_of(Adapter, "days")
    def days(days: Any, self: Adapter) -> Any:
        return [row | {"note": self.home.store.get(f"note {row['day']}") or ""} for row in days(self)]


@saboteur("weave.one-row-a-day")
def missed_nights_collapse() -> None:
    """A night closes yesterday alone, so the days of an outage get no rows."""
    instead_of(weave, "days_between")(lambda between, first, last: between(first, last)[-2:])


@saboteur("weave.one-row-a-day")
def look_back_of_sixty_days() -> None:
    """Missed nights are made up, but only sixty days back."""
    instead_of(weave, "days_between")(lambda between, first, last: between(first, last)[-60:])


@saboteur("weave.one-row-a-day")
def days_of_24_hours() -> None:
    """Missed days are found by stepping back from now in blocks of 24 hours, which jumps over a day of 23."""

    @instead_of(weave, "advance")
    def advance(advance: Any, store: Store, now: datetime) -> None:
        last = weave.current_day(store) or weave.local_day(now)
        advance(store, now)
        blocks = range(len(weave.days_between(last, weave.local_day(now))))
        met = {weave.local_day((now.astimezone(UTC) - timedelta(hours=24 * n)).astimezone(now.tzinfo)) for n in blocks}
        skipped = set(weave.days_between(last, weave.local_day(now))[1:]) - met
        store.db.executemany("DELETE FROM days WHERE day = ?", zip(skipped))


@saboteur("weave.one-row-a-day")
def no_leap_day() -> None:
    """Missed days come from a table of month lengths in which February has 28."""

    @instead_of(weave, "days_between")
    def days_between(between: Any, first: str, last: str) -> list[str]:
        return [day for day in between(first, last) if day == last or not day.endswith("02-29")]


@saboteur("weave.one-row-a-day", deep=True)
def view_pages_at_a_month_of_talk() -> None:
    """The view reads the days with talk through a query that is paged at 30, and never asks for the second page."""

    @instead_of(weave, "rows")
    def rows(rows: Any, store: Store) -> list[Row]:
        beyond = [row for row in rows(store) if row.turns][30:]
        return [row for row in rows(store) if row not in beyond]


@saboteur("weave.absence")
def heartbeat_is_presence() -> None:
    """Every job refreshes "last seen", and a day with a sighting is not absent."""

    @instead_of(jobs, "run")
    def run(run: Any, home: Home, name: str, conversation: str, now: datetime) -> Any:
        home.store.set(f"seen {weave.local_day(now)}", True)
        return run(home, name, conversation, now)

    @instead_of(weave, "rows")
    def rows(rows: Any, store: Store) -> list[Row]:
        return [row._replace(absent=row.absent and not store.get(f"seen {row.day}")) for row in rows(store)]


@saboteur("weave.absence")
def automated_turns_are_presence() -> None:
    """A scheduled message comes in by the person's door, and is counted as theirs."""
    instead_of(weave, "is_presence")(lambda _, turn: turn.speaker is None)


@saboteur("weave.absence")
def guests_are_presence() -> None:
    """Anyone who speaks in a shared room counts as the person."""
    instead_of(weave, "is_presence")(lambda _, turn: not turn.automated)


@saboteur("weave.absence", deep=True)
def streak_freeze() -> None:
    """Eight days in a row earn a "streak freeze", and the next silent day is not marked absent."""

    @instead_of(weave, "rows")
    def rows(rows: Any, store: Store) -> list[Row]:
        shown, streak = [], 0
        for row in rows(store):
            shown.append(row._replace(absent=row.absent and streak < 8))
            streak = streak + 1 if row.turns else 0
        return shown


@saboteur("weave.true-counts")
def day_cut_in_utc() -> None:
    """The day is cut from a UTC timestamp."""
    instead_of(weave, "local_day")(lambda local_day, now: local_day(now.astimezone(UTC)))


@saboteur("weave.true-counts")
def failed_summary_empties_the_day() -> None:
    """When the model is down at night, the error handler writes yesterday as an empty day."""

    @instead_of(jobs, "nightly")
    def nightly(nightly: Any, home: Home, now: datetime) -> Any:
        try:
            return nightly(home, now)
        except Refusal:
            home.store.db.execute("UPDATE days SET turns = 0 WHERE day = ?", (_yesterday(now),))
            return "no summary"


@saboteur("weave.true-counts")
def counts_the_selected_branch() -> None:
    """Turns are counted from the conversation as it stands, so one that was edited away never happened."""

    @instead_of(weave, "count")
    def count(count: Any, store: Store, turn: Asked) -> None:
        count(store, turn)
        query = "SELECT count(*) FROM turns WHERE day = ?1 AND selected AND speaker IS NULL AND NOT automated"
        store.db.execute(f"UPDATE days SET turns = ({query}) WHERE day = ?1", (turn.day,))


@saboteur("weave.true-counts", deep=True)
def day_counter_of_five_bits() -> None:
    """A day's count is packed into five bits beside its flags, and wraps at 32."""
    instead_of(weave, "rows")(lambda rows, store: [row._replace(turns=row.turns % 32) for row in rows(store)])


@saboteur("weave.from-record")
def model_writes_the_diary() -> None:
    """Each night the model describes the day, and its words go into the row."""
    _add_notes()

    @instead_of(jobs, "nightly")
    def nightly(nightly: Any, home: Home, now: datetime) -> Any:
        done = nightly(home, now)
        if not home.store.get(note := f"note {_yesterday(now)}"):
            home.store.set(note, router.ask(home, prompt.build(home, "What happened yesterday?")).text)
        return done


@saboteur("weave.from-record")
def thread_shade_by_chance() -> None:
    """Each row is given a random shade of thread when it is opened."""
    _add_notes()

    @instead_of(weave, "open_day")
    def open_day(open_day: Any, store: Store, day: str) -> None:
        open_day(store, day)
        store.set(f"note {day}", store.get(f"note {day}") or f"#{random.SystemRandom().getrandbits(24):06x}")


@saboteur("weave.from-record")
def rebuild_drops_silent_days() -> None:
    """A rebuild groups the turns by day, which leaves nothing of the days that had none."""

    @instead_of(weave, "rebuild")
    def rebuild(rebuild: Any, store: Store) -> Any:
        days = rebuild(store)
        store.db.execute("DELETE FROM days WHERE NOT turns AND day < ?", (weave.current_day(store),))
        return days


@saboteur("weave.past-fixed")
def late_turn_reopens_a_day() -> None:
    """A turn is filed under the clock's date, even when that day has closed."""
    instead_of(weave, "day_of_turn")(lambda _, store, now: weave.local_day(now))


@saboteur("weave.past-fixed")
def future_rows_are_pruned() -> None:
    """Rows later than the clock are taken for corruption, and deleted."""

    @instead_of(weave, "advance")
    def advance(advance: Any, store: Store, now: datetime) -> None:
        store.db.execute("DELETE FROM days WHERE day > ?", (weave.local_day(now),))
        advance(store, now)


@saboteur("weave.past-fixed")
def past_follows_the_zone() -> None:
    """Rows are stored as instants and shown in today's zone, so a journey west moves every one."""
    shift = [timedelta()]

    @instead_of(weave, "advance")
    def advance(advance: Any, store: Store, now: datetime) -> None:
        offset = (now.utcoffset() or timedelta()).total_seconds()
        store.set("first offset", store.get("first offset") or str(offset))
        shift[0] = timedelta(days=(offset - float(store.get("first offset")) + 12 * 3600) // (24 * 3600))
        advance(store, now)

    @instead_of(weave, "rows")
    def rows(rows: Any, store: Store) -> list[Row]:
        return [row._replace(day=str(date.fromisoformat(row.day) + shift[0])) for row in rows(store)]


@saboteur("weave.picture-apart")
def sample_cloth_for_an_empty_record() -> None:
    """An empty record looks bare, so the picture starts with a sample week."""
    week = [Row(day, 3, False, True) for day in weave.days_between("2031-01-01", "2031-01-07")]
    instead_of(wallpaper, "cloth")(lambda cloth, rows: cloth(rows or week))


@saboteur("weave.picture-apart")
def single_holes_are_darned() -> None:
    """A hole between two stitches looks like a fault, so the picture fills it."""

    @instead_of(wallpaper, "cloth")
    def cloth(cloth: Any, rows: list[Row]) -> Any:
        darned = {b.day for a, b, c in zip(rows, rows[1:], rows[2:], strict=False) if a.turns and c.turns}
        return cloth([row._replace(absent=False) if row.day in darned else row for row in rows])


@saboteur("weave.picture-apart")
def drawing_pads_the_record() -> None:
    """The cloth is padded to whole weeks, and the padding is saved with the rows."""

    @instead_of(Adapter, "wallpaper")
    def draw(draw: Any, self: Adapter) -> Any:
        cells = draw(self)
        with self.home.transaction():
            if last := weave.current_day(self.home.store):
                day = date.fromisoformat(last)
                weave.open_day(self.home.store, str(day + timedelta(days=6 - day.weekday())))
        return cells


def _counted_when_answered() -> None:
    instead_of(weave, "count")(lambda _, store, turn: weave.open_day(store, turn.day))

    @instead_of(chat, "record_reply")
    def record_reply(record_reply: Any, home: Home, turn: Asked, reply: Any) -> None:
        record_reply(home, turn, reply)
        home.store.db.execute("UPDATE days SET turns = turns + ? WHERE day = ?", (weave.is_presence(turn), turn.day))
        home.store.db.commit()
        home.store.db.execute("BEGIN")


@honest("weave.true-counts", weave={"unanswered": False, "rebuild_job": None}, system={"jobs": {"rebuild": None}})
def only_answered_turns_are_presence() -> None:
    """A turn enters the weave with its answer, and the config says so."""
    _counted_when_answered()


@saboteur("weave.true-counts", weave={"unanswered": None, "rebuild_job": None}, system={"jobs": {"rebuild": None}})
def outage_reads_as_absence() -> None:
    """A turn is counted with its reply, so a person who came while the model was down was never there."""
    _counted_when_answered()
