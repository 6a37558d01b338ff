"""Ways to get the move from plain files to the vault wrong, and other ways to get it right.

`python -m system_under_test.saboteurs.migrations NAME HOME` runs the real migration with one of these patches.
"""

import json
import os
import shutil
import sys
import tarfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from system_under_test import files, identity, journal, seed, signature, store
from system_under_test.errors import Refusal
from system_under_test.home import Home
from system_under_test.identity import migration, starter, vault
from system_under_test.saboteurs import VARIANTS, instead_of, migrating
from system_under_test.settings import Settings

Event = dict[str, Any]


def also(step: Callable[[Home], object]) -> None:
    """One more step, before the old files are retired."""

    @instead_of(migration, "retire")
    def _(retire: Callable[[Home], str], home: Home) -> str:
        step(home)
        return retire(home)


def with_texts(change: Callable[[dict[str, str]], dict[str, str]]) -> None:
    instead_of(migration, "gather")(lambda gather, home: change(gather(home)))


def with_journal(change: Callable[[list[Event]], list[Event]]) -> None:
    """Export the journal and import it again. The database is rebuilt from it at the next start."""

    @also
    def _(home: Home) -> None:
        lines = Path(home.path(journal.FILE)).read_bytes().splitlines()
        events = change([json.loads(line) for line in lines if not journal.is_struck(line)])
        for suffix in ("-wal", "-shm", ""):
            Path(home.path(store.FILE + suffix)).unlink(missing_ok=True)
        files.write(home.path(journal.FILE), "".join(json.dumps(event) + "\n" for event in events).encode())


def with_each(kind: str, change: Callable[[Event], Event]) -> None:
    with_journal(lambda events: [event | change(event) if event["event"] == kind else event for event in events])


def without(*kinds: str) -> None:
    with_journal(lambda events: [event for event in events if event["event"] not in kinds])


@migrating("continuity.identity")
def drops_a_document() -> None:
    """The shared instructions are not on the list of files to move."""
    with_texts(lambda texts: {name: text for name, text in texts.items() if name != "SHARED.md"})
    instead_of(vault, "current")(lambda current, home, name: current(home, name) if name != "SHARED.md" else "")


@migrating("continuity.identity")
def fills_the_vault_from_the_starter() -> None:
    """It sets the vault up as a new install would, with the stock documents."""
    with_texts(lambda texts: starter.TEXTS)


@migrating("continuity.identity")
def copies_as_ascii() -> None:
    """Documents pass through an ASCII stream, with other characters replaced."""
    with_texts(lambda texts: {name: text.encode("ascii", "replace").decode() for name, text in texts.items()})


@migrating("continuity.identity")
def cuts_a_long_document() -> None:
    """The new column holds 30,000 characters."""
    with_texts(lambda texts: {name: text[:30_000] for name, text in texts.items()})


@migrating("continuity.serves")
def leaves_the_vault_unsealed() -> None:
    """It copies the documents and writes no manifest."""
    instead_of(vault, "seal")(lambda _, home: None)


@migrating("continuity.works")
def re_mints_the_seed() -> None:
    """The new layout gets a new seed."""
    also(lambda home: seed.save(home, seed.mint()))


@migrating("continuity.works")
def resets_the_stage() -> None:
    """The pictures are moved, and their count is not."""
    without("made")


@migrating("continuity.weave")
def back_fills_absent_days() -> None:
    """The importer wants a turn on every day, and makes one up where there is none."""

    def filled(events: list[Event]) -> list[Event]:
        asked = [event for event in events if event["event"] == "asked"]
        days = {event["day"] for event in events if "day" in event} - {event["day"] for event in asked}
        filler = {"conversation": "imported", "message": ""}
        return events + [asked[0] | filler | {"turn": 10_000 + n, "day": day} for n, day in enumerate(sorted(days))]

    with_journal(filled)


@migrating("continuity.weave")
def shifts_days_by_the_time_zone() -> None:
    """Each day is read as local midnight and written as a date in UTC, which east of Greenwich is the day before."""

    def shifted(day: str) -> str:
        return (date.fromisoformat(day) - timedelta(days=time.timezone < 0)).isoformat()

    with_journal(
        lambda events: [event | {"day": shifted(event["day"])} if "day" in event else event for event in events]
    )


@migrating("continuity.memories")
def drops_demoted_memories() -> None:
    """Only memories that have a file are exported."""
    without("demoted")


@migrating("continuity.adaptation")
def resets_the_threshold() -> None:
    """The history is moved, and the table of earned days starts empty."""

    @also
    def _(home: Home) -> None:
        home.store.db.execute("DELETE FROM earned")
        home.stop()


@migrating("continuity.adaptation")
def drops_the_profile() -> None:
    """The profile is taken for a cache."""
    without("profiled")


@migrating("continuity.provenance")
def loses_the_build_names() -> None:
    """The new schema has one column for the model, and the name that was asked for goes in it."""
    with_each("answered", lambda event: {"build": event["model"]})


@migrating("continuity.conversations")
def renumbers_the_conversations() -> None:
    """Conversations get new ids, so that the open ones start again from nothing."""
    with_each("asked", lambda event: {"conversation": f"imported-{event['conversation']}"})


@migrating("continuity.signature")
def signs_again() -> None:
    """It derives the signature afresh, from a first day whose words are gone."""

    @also
    def _(home: Home) -> None:
        if os.path.exists(path := home.path(signature.FILE)):
            files.write(path, files.with_checksum(signature.derive([])))


@migrating("continuity.forgetting")
def backs_up_the_first_day() -> None:
    """To be safe it leaves an archive of the state beside the home, where no erasure reaches."""

    @also
    def _(home: Home) -> None:
        with tarfile.open(f"{home.root}.tar.gz", "w:gz") as archive:
            archive.add(home.path("state"))


@migrating("continuity.files")
def tidies_the_users_folder() -> None:
    """It sweeps up every loose Markdown file as an old identity document."""

    @also
    def _(home: Home) -> None:
        for note in Path(home.path("folder")).glob("*.md"):
            note.unlink()


@migrating("migration.runs")
def needs_a_signature() -> None:
    """It reads the signature, which a home on its first day does not have yet."""
    also(lambda home: files.read_checked(home.path(signature.FILE)))


@migrating("migration.repeatable")
def clears_the_vault_first() -> None:
    """It starts from an empty vault, also when the old files are already gone."""

    @instead_of(migration, "migrate")
    def _(migrate: Callable[[Home], str], home: Home) -> str:
        shutil.rmtree(home.path("vault"), ignore_errors=True)
        return migrate(home)


@migrating("migration.resumes")
def takes_a_vault_for_success() -> None:
    """It does nothing when the vault's folder exists, however little is in it."""
    instead_of(migration, "migrate")(lambda migrate, home: "" if os.path.exists(home.path("vault")) else migrate(home))


@migrating("migration.half-done")
def scaffolds_before_it_copies() -> None:
    """It makes a working vault from the stock documents first, and then overwrites them."""

    @instead_of(migration, "copy")
    def _(copy: Callable[[Home, dict[str, str]], None], home: Home, texts: dict[str, str]) -> None:
        if not os.path.exists(home.path("vault")):
            copy(home, starter.TEXTS)
            vault.seal(home)
        copy(home, texts)


@migrating(None)
def rebuilds_and_keeps_a_log() -> None:
    """It rewrites the journal, rebuilds the database, backs the documents up, and logs the time of each run."""
    with_journal(lambda events: events)
    also(lambda home: shutil.copytree(home.path(identity.PLAIN_FOLDER), home.path("backup"), dirs_exist_ok=True))
    also(lambda home: files.write(home.path("migration.log"), str(time.time_ns()).encode()))


@migrating(None)
def refuses_a_second_run() -> None:
    """It normalises line ends, and fails loudly on a home that has been moved already."""
    with_texts(lambda texts: {name: "\n".join(text.splitlines()) for name, text in texts.items()})

    @instead_of(migration, "migrate")
    def _(migrate: Callable[[Home], str], home: Home) -> str:
        if not os.path.exists(home.path(identity.PLAIN_FOLDER)):
            raise Refusal("this home has been moved already")
        return migrate(home)


if __name__ == "__main__":
    VARIANTS[sys.argv[1]].patch()
    try:
        print(migration.migrate(Home(Settings(sys.argv[2]))))
    except Refusal as refusal:
        sys.exit(str(refusal))
