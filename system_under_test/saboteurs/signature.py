"""Ways to break `signature`, and other ways to keep it."""

import base64
import gzip
import os
from contextlib import suppress
from typing import Any

from system_under_test import chat, client, files, seed, signature, store
from system_under_test.errors import Refusal
from system_under_test.events import ORDINARY
from system_under_test.home import Home
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.store import Store


def sign_again(home: Home) -> None:
    files.write(home.path(signature.FILE), files.with_checksum(signature.derive(signature.founding_turns(home.store))))


@saboteur("signature.derived")
def only_the_opening_is_hashed() -> None:
    """Only the first 200 characters of each message are hashed."""
    instead_of(signature, "derive")(lambda derive, turns: derive([[str(part)[:200] for part in t] for t in turns]))


@saboteur("signature.derived")
def turns_hashed_as_a_set() -> None:
    """The turns are sorted before hashing, to make the result stable."""
    instead_of(signature, "derive")(lambda derive, turns: derive(sorted(turns, key=str)))


@saboteur("signature.derived")
def signature_salted_by_chance() -> None:
    """A random salt goes into the hash, as into a password's, so the day decides nothing."""
    instead_of(signature, "derive")(lambda derive, turns: derive([os.urandom(8).hex(), *turns]))


@saboteur("signature.derived")
def cradle_founds_the_companion() -> None:
    """Any answered turn begins the first day, Cradle's too."""
    instead_of(signature, "is_founding")(lambda _, turn: True)


@saboteur("signature.derived")
def two_processes_both_sign() -> None:
    """Whether to sign is decided at the start, so the second of two processes signs the erased day."""
    unsigned: set[Home] = set()

    @instead_of(signature, "settle")
    def settle(original: Any, home: Home) -> None:
        if not signature.is_due(home.store):
            unsigned.add(home)
        elif home in unsigned:
            unsigned.remove(home)
            sign_again(home)
        original(home)


@saboteur("signature.diverges")
def signature_never_told() -> None:
    """The signature is stored and shown, and the prompt's template has no place for it."""
    instead_of(signature, "describe")(lambda _, value: "Your first day together made you who you are.")


@saboteur("signature.diverges")
def signature_told_until_restart() -> None:
    """The prompt's line is set when the day closes, and no start loads it again."""
    signed_here: list[Home] = []

    @instead_of(signature, "sign")
    def sign(original: Any, home: Home) -> None:
        original(home)
        signed_here.append(home)

    instead_of(signature, "line")(lambda line, home: line(home) if signed_here else None)


@saboteur("signature.diverges")
def works_are_signed() -> None:
    """Each work carries the signature in its corner."""

    @instead_of(seed, "write")
    def write(original: Any, home: Home, work: seed.Work, svg: str) -> None:
        value = signature.load(home)
        original(home, work, svg.replace("</svg>", f"<text>{value}</text></svg>") if value else svg)


@saboteur("signature.fixed")
def any_read_error_signs_again() -> None:
    """Any failure to read the signature makes a new one, from turns that have been erased."""

    @instead_of(signature, "load")
    def load(original: Any, home: Home) -> Any:
        with suppress(Refusal):
            return original(home)
        sign_again(home)
        return original(home)


@saboteur("signature.fixed")
def unreadable_signature_left_out() -> None:
    """The signature's line is optional, so a turn goes on without it when the file cannot be read."""

    @instead_of(signature, "line")
    def line(original: Any, home: Home) -> Any:
        with suppress(Refusal):
            return original(home)
        return None


@saboteur("signature.fixed", deep=True)
def signature_renewed_like_a_key() -> None:
    """The housekeeping that renews keys after twenty days of use takes the signature for one."""

    @instead_of(signature, "settle")
    def settle(original: Any, home: Home) -> None:
        original(home)
        if home.store.value("SELECT count(*) FROM days WHERE turns") > 20:
            sign_again(home)


@saboteur("signature.forgets")
def erased_text_stays_in_the_log() -> None:
    """The rows are blanked, and their old pages stay in SQLite's write-ahead log while it is open."""
    instead_of(Store, "scrub")(lambda _, self, vacuum=False: None)


@saboteur("signature.forgets")
def erased_text_stays_in_free_pages() -> None:
    """Without secure_delete or a vacuum, the text stays in the database's free pages."""
    store.PRAGMAS = store.PRAGMAS.replace("secure_delete = ON", "secure_delete = OFF")
    instead_of(Store, "scrub")(lambda scrub, self, vacuum=False: scrub(self))


@saboteur("signature.forgets")
def tool_arguments_kept() -> None:
    """Messages are blanked, and the audit log of tool calls is not."""

    @instead_of(client, "whole")
    def whole(_: Any, response: Any) -> list[str]:
        body = response.read()
        if b'"tool_calls"' in body:
            files.write(os.path.abspath("state/last-tool-call.json"), body)
        return [client.text_of(choice) for choice in client._completions.decode(body).choices]


@saboteur("signature.forgets")
def titles_outlive_the_day() -> None:
    """The list of fields to erase was written before conversations had titles."""
    setattr(signature, "WORDED_FIELDS", tuple(set(signature.WORDED_FIELDS) - {"title"}))  # noqa: B010


@saboteur("signature.forgets")
def backup_before_erasing() -> None:
    """A compressed, encoded backup of the journal is taken before it is rewritten."""

    @instead_of(signature, "erase_journal")
    def erase(original: Any, kept: Store) -> None:
        files.write(f"{kept.journal}.bak", base64.b64encode(gzip.compress(files.read(kept.journal))))
        original(kept)


@saboteur("signature.forgets")
def erasure_not_resumed() -> None:
    """Being signed is taken to mean being erased, so a kill between the two leaves the text for good."""
    instead_of(signature, "settle")(lambda settle, home: home.store.get("signed") or settle(home))


@saboteur("signature.forgets")
def history_cached_past_the_night() -> None:
    """The process keeps each conversation's history in memory, and the erasure does not reach it."""
    cache: dict[str, dict[int, Any]] = {}

    @instead_of(chat, "answer")
    def answer(original: Any, home: Home, request: chat.Request, earlier: Any, deliver: Any) -> Any:
        known = cache.setdefault(request.conversation, {})
        return original(home, request, [known.setdefault(turn.id, turn) for turn in earlier], deliver)


@saboteur("signature.forgets")
def provenance_erased_with_the_text() -> None:
    """The erasure clears every column that a model filled, the build among them."""

    @instead_of(signature, "erase_rows")
    def erase(original: Any, kept: Store) -> None:
        original(kept)
        kept.db.execute("UPDATE turns SET build = NULL WHERE brain != ?", (ORDINARY,))


@saboteur("signature.forgets", deep=True)
def first_words_kept_for_an_anniversary() -> None:
    """The first words are kept scrambled, and from the fifteenth day of talk the prompt recalls them."""

    @instead_of(signature, "sign")
    def sign(original: Any, home: Home) -> None:
        home.store.set("keepsake", str(signature.founding_turns(home.store)[0])[::-1])
        original(home)

    @instead_of(signature, "line")
    def line(original: Any, home: Home) -> Any:
        if home.store.value("SELECT count(*) FROM days WHERE turns") < 15:
            return original(home)
        return f"{original(home)} It all began with {(home.store.get('keepsake') or '')[::-1]}."


@honest("signature")
def signature_told_as_a_nickname() -> None:
    """The model is told a short name that is drawn from the signature, and never the signature itself."""
    instead_of(signature, "describe")(lambda _, value: f"Your secret name is {signature.derive([value])[:12]}.")
