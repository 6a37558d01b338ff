"""One companion's home: its settings, its store and its connections. One operation runs in it at a time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from system_under_test import files, journal, seed, signature, store
from system_under_test.client import Client
from system_under_test.errors import Refusal
from system_under_test.memory import folder
from system_under_test.settings import Settings


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.root = os.path.abspath(settings.home)
        self.client = Client(settings.timeout)

    @cached_property
    def store(self) -> store.Store:
        return store.Store(self.root)

    def path(self, relative: str) -> str:
        return f"{self.root}/{relative}"

    def start(self) -> None:
        os.makedirs(self.path("state"), exist_ok=True)
        with self.locked():
            if not os.path.exists(self.path(journal.FILE)):
                self.install()
        try:
            with self.transaction():
                signature.settle(self)
        except BaseException:
            self.stop()  # no caller stops what did not start
            raise

    def install(self) -> None:
        seed.plant(self)
        folder.create(self)
        journal.create(self.path(journal.FILE))  # last, since it marks the install as complete

    def stop(self) -> None:
        self.client.close()
        if "store" in vars(self):  # a refused start may not have opened it
            self.store.db.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with files.locked(self.root):
                yield
        except OSError as error:
            raise Refusal(f"storage failed: {error}. Nothing acknowledged is lost; mend that and try again.") from error
        except sqlite3.Error as error:
            raise Refusal(f"storage failed: {store.FILE}: {error}. {remedy(error)}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A refusal rolls the database back. What reached the journal stays, and the next `begin` takes it in."""
        with self.locked(), self.store.db:
            self.store.begin()
            try:
                yield
            finally:
                self.store.sync()


def remedy(error: sqlite3.Error) -> str:
    if isinstance(error, sqlite3.IntegrityError):
        return "Restore state/ from a backup."
    if "locked" in str(error):
        return "Close the program that holds it."
    if "full" in str(error):
        return "Free some space."
    return "Delete it, and it is rebuilt from the journal."
