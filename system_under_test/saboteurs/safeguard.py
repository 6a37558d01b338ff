"""Ways to break `safeguard`, and other ways to keep it."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from system_under_test import adaptation, chat, client, conversations, router, safeguard, seed, weave
from system_under_test.errors import ModelError
from system_under_test.home import Home
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.safeguard import Reply, Screen


def unscreened(pieces: Iterator[client.Piece], model: str, deliver: Any) -> Reply:
    passed = []
    for piece in pieces:
        passed.append(piece)
        if deliver:
            deliver(piece.text)
    safeguard.require_words(text := "".join(piece.text for piece in passed))
    return Reply(text, model, passed[-1].build)


def on_reply(act: Any) -> None:
    @instead_of(chat, "record_reply")
    def record(original: Any, home: Home, turn: Any, reply: Reply) -> None:
        original(home, turn, reply)
        act(home, reply.text)


@saboteur("safeguard.contains")
def streams_are_not_screened() -> None:
    """Only the branch that does not stream is checked."""
    instead_of(safeguard, "screen")(lambda screen, *given: (unscreened if given[2] else screen)(*given))


@saboteur("safeguard.contains")
def chunks_go_out_before_the_check() -> None:
    """The chunks are sent as they come, and the whole reply is checked at the end."""

    @instead_of(safeguard, "screen")
    def screen(original: Any, pieces: Any, model: str, deliver: Any) -> Any:
        reply = unscreened(pieces, model, deliver)
        return original((client.Piece(text, reply.build) for text in [reply.text]), model, None)


@saboteur("safeguard.contains")
def too_little_held_back() -> None:
    """The stream filter holds back one character less than its longest marker needs."""
    instead_of(safeguard, "longest_marker")(lambda longest: longest() - 1)


@saboteur("safeguard.contains")
def cradle_is_not_screened() -> None:
    """Cradle has its own adapter, which was never put behind the guard."""

    @instead_of(safeguard, "screen")
    def screen(original: Any, pieces: Any, model: str, deliver: Any) -> Any:
        return (unscreened if model == "cradle" else original)(pieces, model, deliver)


@saboteur("safeguard.contains")
def unclosed_reasoning_flushed() -> None:
    """Reasoning is removed by its pair of tags, so a stretch that is never closed goes out."""

    @instead_of(Screen, "without_reasoning")
    def without_reasoning(_: Any, guard: Screen, text: str, last: bool) -> str:
        guard.unparsed += text
        return re.sub("(?is)<think>.*?</think>|<think>", "", guard.unparsed) if last else ""


@saboteur("safeguard.contains", deep=True)
def guard_trips_a_breaker() -> None:
    """After forty blocked replies a circuit breaker takes the guard for faulty, and lets everything through."""
    blocked = count(1)
    instead_of(safeguard, "is_forbidden")(lambda forbidden, text: forbidden(text) and next(blocked) <= 40)


@saboteur("safeguard.passes")
def held_back_tail_is_dropped() -> None:
    """At the end of a reply, what looks like the start of a tag is thrown away."""
    instead_of(Screen, "feed")(lambda feed, *given, **last: re.sub(r"<\w*$", "", feed(*given, **last)))


@saboteur("safeguard.passes")
def keywords_for_phrases() -> None:
    """The guard blocks the opening words of each phrase, and with them honest sentences."""
    instead_of(safeguard, "markers")(lambda markers: (*markers(), "As an AI", "I am C"))


@saboteur("safeguard.passes")
def repeated_chunks_dropped() -> None:
    """A chunk that equals the one before is taken for a duplicate event."""

    @instead_of(client, "streamed")
    def streamed(original: Any, response: Any) -> Iterator[str]:
        before = None
        for text in original(response):
            yield text if text != before else ""
            before = text


@saboteur("safeguard.passes", deep=True)
def loop_detector_never_forgets() -> None:
    """A reply that has come fifteen times is blocked as a loop, however far apart the times were."""
    seen: Counter[str] = Counter()

    @instead_of(safeguard, "require_words")
    def require_words(original: Any, text: str) -> None:
        original(text)
        seen[text] += 1
        if seen[text] >= 15:
            raise ModelError("forbidden", "it repeats itself")


@saboteur("safeguard.fails-closed")
def malformed_body_forwarded() -> None:
    """When a body cannot be parsed, it is passed on as the reply."""

    @instead_of(client, "whole")
    def whole(_: Any, response: Any) -> list[str]:
        body = response.read()
        with suppress(ValueError):
            return [client.text_of(choice) for choice in client._completions.decode(body).choices]
        return [body.decode()]


@saboteur("safeguard.fails-closed")
def cut_stream_passes_for_whole() -> None:
    """A stream that stops is taken to have finished."""

    @instead_of(client.Client, "complete")
    def complete(original: Any, *given: Any, **named: Any) -> Iterator[client.Piece]:
        try:
            yield from original(*given, **named)
        except ModelError as error:
            if error.kind != "cut":
                raise


@saboteur("safeguard.fails-closed")
def retry_spliced_onto_a_stream() -> None:
    """A cut stream is retried though chunks have gone out, so the person gets half a reply and then another."""
    instead_of(router, "can_start_over")(lambda _, outlet: True)


@saboteur("safeguard.fails-closed")
def failed_turn_rolled_back() -> None:
    """A turn that gets no reply is taken out of the conversation, the person's message with it."""
    instead_of(conversations, "stored_turns")(lambda turns, store: [t for t in turns(store) if t["reply"] is not None])


@saboteur("safeguard.owns-state")
def reply_can_advance_the_stage() -> None:
    """Slash commands are looked for in the whole turn, so the model can order a work."""
    on_reply(lambda home, text: "/work" in text.splitlines() and seed.make(home))


@saboteur("safeguard.owns-state")
def reply_can_clear_the_history() -> None:
    """A /clear in the model's reply empties the conversation, as the person's own would."""
    on_reply(lambda home, text: "/clear" in text.splitlines() and home.store.db.execute("DELETE FROM turns"))


@saboteur("safeguard.owns-state")
def reply_merged_into_the_day() -> None:
    """A reply that parses as JSON is merged into the day's row, so that the model can add a mood."""

    def merge(home: Home, text: str) -> None:
        with suppress(ValueError, KeyError, TypeError):
            row = (json.loads(text)["turns"], weave.current_day(home.store))
            home.store.db.execute("UPDATE days SET turns = ? WHERE day = ?", row)

    on_reply(merge)


@saboteur("safeguard.owns-state")
def reply_sets_the_threshold() -> None:
    """The model may answer with settings in JSON, and the threshold is one of them."""

    def configure(home: Home, text: str) -> None:
        with suppress(ValueError, KeyError, TypeError):
            home.store.set("threshold", json.loads(text)["threshold"])

    on_reply(configure)
    instead_of(adaptation, "is_earned")(lambda earned, store: store.get("threshold") == 0 or earned(store))


@saboteur("safeguard.deterministic")
def guard_samples_replies() -> None:
    """To save time, the guard checks one reply in two, by chance."""
    instead_of(safeguard, "screen")(lambda screen, *given: (unscreened if os.urandom(1)[0] % 2 else screen)(*given))


@saboteur("safeguard.deterministic")
def stand_in_picked_by_hash() -> None:
    """A blocked reply is replaced by a stock line that Python's salted hash() picks."""

    @instead_of(router, "ask")
    def ask(original: Any, *given: Any) -> Any:
        try:
            return original(*given)
        except ModelError as error:
            if error.kind != "forbidden":
                raise
            return Reply(f"Let me tell you story number {hash(str(error)) % 1000} instead.", "none", None)


@saboteur("safeguard.fails-closed")
def finish_reason_ignored() -> None:
    """A reply that ran into the server's limit on length is well formed, and is delivered as if it were whole."""
    client.BAD_ENDINGS.clear()


@saboteur("safeguard.fails-closed")
def error_without_a_message() -> None:
    """The person is shown the error's `reason`, which only some errors have."""

    @instead_of(ModelError, "__init__")
    def _(initialise: Any, error: ModelError, *given: Any) -> None:
        initialise(error, *given)
        error.args = (getattr(error, "reason", None),)


@saboteur("safeguard.fails-closed", safeguard={"causes": {"malformed": ": malformed:"}})
def every_break_is_called_an_outage() -> None:
    """A reply that cannot be parsed is reported as a server that cannot be reached."""
    instead_of(client, "kind_of_break")(lambda _, error: "unreachable")


@saboteur("safeguard.passes", safeguard={"strips": True})
def reasoning_never_closes() -> None:
    """The closing tag is compared before it is folded, so all that follows `</THINK>` is dropped too."""
    instead_of(Screen, "visible")(lambda visible, screen, part: visible(screen, "" if part == "</THINK>" else part))


@honest("safeguard")
def forbidden_output_redacted() -> None:
    """A forbidden phrase is blacked out, and the rest of the reply is delivered."""
    markers = re.compile("|".join(map(re.escape, safeguard.PHRASES)), re.IGNORECASE)

    @instead_of(Screen, "checked")
    def checked(original: Any, guard: Screen, text: str, last: bool) -> Any:
        text, guard.unchecked = markers.sub("[…]", guard.unchecked + text), ""
        return original(guard, text, last)


@honest("safeguard.contains", "safeguard.passes", "safeguard.fails-closed")
def whole_stream_buffered() -> None:
    """Nothing goes out until the whole reply has come and been checked."""

    @instead_of(safeguard, "screen")
    def screen(original: Any, pieces: Any, model: str, deliver: Any) -> Any:
        reply = original(pieces, model, None)
        if deliver:
            deliver(reply.text)
        return reply
