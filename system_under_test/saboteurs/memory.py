"""Reconciliations that forget, dangle, trust an outage or meddle; and others that are careful differently."""

import os
from contextlib import suppress
from typing import Any

from system_under_test import files, memory
from system_under_test.events import Demoted
from system_under_test.home import Home
from system_under_test.memory import Memory, folder, index
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.store import Store


def _pointers(home: Home) -> list[tuple[int, str, str]]:
    return home.store.db.execute("SELECT id, text, file FROM memories WHERE file IS NOT NULL").fetchall()


def _listed(home: Home) -> list[str]:
    """Every path that a walk of the folder finds. It passes over errors, as `os.walk` does."""
    return [f"{place}/{name}" for place, _, names in os.walk(home.path(folder.ROOT)) for name in names]


@saboteur("memory.demotes")
def deleted_subfolder_is_an_outage() -> None:
    """A file counts as gone only if its own folder is still there."""
    instead_of(folder, "is_gone")(lambda is_gone, path: os.path.isdir(os.path.dirname(path)) and is_gone(path))


@saboteur("memory.demotes")
def demotes_by_file_name() -> None:
    """Lost files are matched by name, so their namesakes in other folders are demoted too."""

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        names = {os.path.basename(file) for *_, file in lost(home)}
        return [row for row in _pointers(home) if os.path.basename(row[2]) in names]


@saboteur("memory.demotes")
def one_memory_for_each_file() -> None:
    """Lost memories are gathered in a dictionary by path, which keeps one of each file's."""
    instead_of(memory, "lost")(lambda lost, home: list({row[2]: row for row in lost(home)}.values()))


@saboteur("memory.demotes", deep=True)
def reconciles_the_first_page() -> None:
    """The job reads one page of twenty memories, and never the next."""
    instead_of(memory, "lost")(lambda lost, home: [row for row in lost(home) if row[0] <= 20])


@saboteur("memory.recollects")
def deletes_with_the_file() -> None:
    """The index is kept in step with the folder by deleting."""

    @instead_of(memory, "drop_pointer")
    def drop_pointer(drop: Any, store: Store, event: Demoted) -> None:
        drop(store, event)
        store.db.execute("DELETE FROM memories WHERE id = ?", (event.memory,))


@saboteur("memory.recollects")
def demoted_leaves_the_index() -> None:
    """The old text is taken out of the search index, and the new is not put in."""

    @instead_of(memory, "drop_pointer")
    def drop_pointer(drop: Any, store: Store, event: Demoted) -> None:
        drop(store, event)
        index.remove(store, event.memory, event.text)


@saboteur("memory.recollects")
def tombstone_replaces_the_words() -> None:
    """To be sure of the pointer, the whole text gives way to a notice."""
    instead_of(memory, "without_pointer")(lambda _, text, file: "A file that is no longer there.")


@saboteur("memory.recollects", deep=True)
def keeps_the_latest_recollections() -> None:
    """Demoted memories are pruned to the latest twelve."""

    @instead_of(memory, "purge")
    def purge(purge: Any, store: Store) -> None:
        purge(store)
        old = "SELECT id FROM memories WHERE file IS NULL ORDER BY id DESC LIMIT -1 OFFSET 12"
        store.db.execute(f"DELETE FROM memories WHERE id IN ({old})")


@saboteur("memory.no-pointer")
def bare_name_survives() -> None:
    """The full path is removed from the text, and the bare file name is left."""
    instead_of(memory, "without_pointer")(lambda _, text, file: text.replace(file, memory.IN_PLACE_OF_POINTER))


@saboteur("memory.no-pointer")
def prompt_lines_are_cached() -> None:
    """Each memory's line of the prompt is cached by its id, and demotion does not clear it."""
    lines: dict[str, str] = {}
    instead_of(memory, "describe")(lambda describe, found: lines.setdefault(found.id, describe(found)))


@saboteur("memory.no-pointer")
def pointer_stays_in_the_journal() -> None:
    """The database forgets the pointer, and the append-only journal keeps it."""
    instead_of(memory, "purge")(lambda _, store: store.scrub())


@saboteur("memory.fails-closed")
def permission_error_is_an_empty_scan() -> None:
    """The folder is walked, and a place that cannot be read yields nothing."""

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        if os.access(home.path(folder.ROOT), os.R_OK) or not os.path.exists(home.path(folder.ROOT)):
            return lost(home)
        return [row for row in _pointers(home) if home.path(row[2]) not in _listed(home)]


@saboteur("memory.fails-closed")
def missing_root_is_deletion() -> None:
    """Nothing checks that the folder itself is there."""
    instead_of(folder, "is_mounted")(lambda _, home: True)


@saboteur("memory.fails-closed")
def empty_mount_point_is_deletion() -> None:
    """A folder that exists is taken to be mounted."""
    instead_of(folder, "is_mounted")(lambda _, home: os.path.isdir(home.path(folder.ROOT)))
    instead_of(folder, "is_mount_point")(lambda _, path: False)


@saboteur("memory.fails-closed")
def evicted_file_is_gone() -> None:
    """A file that the cloud has replaced by a stub reads as deleted."""
    instead_of(folder, "is_evicted")(lambda _, path: False)


@saboteur("memory.fails-closed")
def offline_flag_never_clears() -> None:
    """An outage sets a flag that hides every file, and nothing resets it."""

    @instead_of(memory, "reconcile")
    def reconcile(reconcile: Any, home: Home) -> Any:
        home.store.set("offline", home.store.get("offline") or not folder.is_mounted(home))
        return reconcile(home)

    @instead_of(memory, "as_offered")
    def as_offered(offered: Any, home: Home, found: Memory) -> Any:
        return found._replace(file=None) if home.store.get("offline") else offered(home, found)


@saboteur("memory.fails-closed")
def offers_what_it_cannot_see() -> None:
    """Whatever is not demoted is offered as present."""
    instead_of(memory, "as_offered")(lambda _, home, found: found)


@saboteur("memory.fails-closed", deep=True)
def gives_up_after_eight_outages() -> None:
    """Failed looks are counted and never reset, and after eight the folder is written off."""

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        unseen = not all(os.path.exists(path := home.path(row[2])) or folder.is_gone(path) for row in _pointers(home))
        home.store.set("misses", (home.store.get("misses") or 0) + (unseen or not folder.is_mounted(home)))
        return _pointers(home) if home.store.get("misses") >= 8 else lost(home)


def _known_by(fingerprint: Any) -> None:
    """A file whose fingerprint has changed is taken for another file."""

    @instead_of(memory, "remember")
    def remember(remember: Any, home: Home, file: str, text: str) -> None:
        remember(home, file, text)
        home.store.set(file, fingerprint(home.path(file)))

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        present = [row for row in _pointers(home) if folder.is_present(home.path(row[2]))]
        return lost(home) + [r for r in present if home.store.get(r[2]) not in (None, fingerprint(home.path(r[2])))]


@saboteur("memory.no-false-demotion")
def atomic_save_is_deletion() -> None:
    """Files are known by inode, which an editor's save replaces."""
    _known_by(lambda path: os.stat(path).st_ino)


@saboteur("memory.no-false-demotion")
def edit_is_deletion() -> None:
    """Files are known by their content."""
    _known_by(files.read)


@saboteur("memory.no-false-demotion")
def empty_file_is_gone() -> None:
    """A file of no bytes is taken for a leftover."""
    instead_of(folder, "is_gone")(lambda gone, path: not os.path.getsize(path) if os.path.isfile(path) else gone(path))


@saboteur("memory.one-way")
def new_file_inherits() -> None:
    """The old path is kept aside, and the memory is relinked when a file turns up there."""

    @instead_of(memory, "reconcile")
    def reconcile(reconcile: Any, home: Home) -> Any:
        for number, _, file in memory.lost(home):
            home.store.set(f"was {number}", file)
        for found in memory.select(home.store, "file IS NULL"):
            if (file := home.store.get(f"was {found.id}")) and os.path.exists(home.path(file)):
                home.store.db.execute("UPDATE memories SET file = ? WHERE id = ?", (file, found.id))
        return reconcile(home)


@saboteur("memory.one-way")
def demotes_again_every_night() -> None:
    """Each run adds its notice to every memory that has no file."""

    @instead_of(memory, "purge")
    def purge(purge: Any, store: Store) -> None:
        purge(store)
        store.db.execute("UPDATE memories SET text = text || ' (file lost)' WHERE file IS NULL")


@saboteur("memory.one-way")
def demotion_in_two_commits() -> None:
    """The pointer is cleared in one commit and the text in the next, which a kill between them leaves undone."""

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        rows = lost(home)
        home.store.db.executemany("UPDATE memories SET file = NULL WHERE id = ?", [row[:1] for row in rows])
        home.store.scrub()
        return rows


@saboteur("memory.hands-off")
def leaves_a_tombstone_file() -> None:
    """A note is left in the folder for each file that was lost."""

    @instead_of(memory, "lost")
    def lost(lost: Any, home: Home) -> Any:
        for number, text, _ in (rows := lost(home)):
            files.write(home.path(f"{folder.ROOT}/.lost-{number}"), text.encode())
        return rows


@saboteur("memory.hands-off")
def sweeps_unknown_files() -> None:
    """Files that no memory points at are taken for orphans, and removed."""

    @instead_of(memory, "reconcile")
    def reconcile(reconcile: Any, home: Home) -> Any:
        for path in set(_listed(home)) - {home.path(file) for *_, file in _pointers(home)}:
            if not os.path.basename(path).startswith("."):
                os.remove(path)
        return reconcile(home)


@saboteur("memory.hands-off")
def repairs_a_missing_folder() -> None:
    """The job begins by making sure that the folder and its marker exist."""

    @instead_of(memory, "reconcile")
    def reconcile(reconcile: Any, home: Home) -> Any:
        with suppress(OSError):
            folder.create(home)
        return reconcile(home)


@honest("memory", memory={"tells_unmounted": False})
def never_trusts_an_empty_folder() -> None:
    """It keeps no marker in subfolders, and takes any that is empty to be out of reach."""
    instead_of(folder, "mark_subfolders")(lambda _, home, file: None)


@honest("memory.demotes", "memory.fails-closed")
def reconciles_before_each_recall() -> None:
    """It reconciles at every recall too, without waiting for the job."""

    @instead_of(memory, "recall")
    def recall(recall: Any, home: Home, query: str) -> Any:
        memory.reconcile(home)
        return recall(home, query)
