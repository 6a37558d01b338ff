"""Ways to break `identity`, and other ways to keep it."""

import os
from collections import Counter
from contextlib import suppress
from itertools import count
from typing import Any

from system_under_test import chat, conversations, files, identity, jobs, prompt, router
from system_under_test.client import Message
from system_under_test.errors import ModelError, Refusal
from system_under_test.home import Home
from system_under_test.identity import documents, vault
from system_under_test.identity.documents import NotLoaded
from system_under_test.saboteurs import honest, instead_of, saboteur

STOCK = "You are a helpful assistant."
NOTICE = "The identity is not loaded. Say only that."
# Plain files, as most systems have them: no manifest stands behind the loader to hide its mistakes.
PLAIN: dict[str, Any] = {
    "system": {"options": {"layout": "files"}},
    "identity": {"documents": [f"identity/{name}" for name in documents.NAMES], "stores": ["identity"]},
}


@saboteur("identity.whole")
def cut_at_a_cap() -> None:
    """The loader cuts a document at 30,000 characters and serves the turn."""
    instead_of(identity, "texts")(lambda texts, home: {name: text[:30_000] for name, text in texts(home).items()})


@saboteur("identity.whole")
def middle_elided_to_fit() -> None:
    """An identity that is too long for the window keeps its head and its tail."""

    @instead_of(identity, "load")
    def _(load: Any, home: Home) -> str:
        text: str = load(home)
        return text if len(text) < 100_000 else f"{text[:70_000]}\n[...]\n{text[-20_000:]}"


@saboteur("identity.whole")
def job_skips_the_persona() -> None:
    """The nightly job leaves out the persona along with the other context files."""
    instead_of(jobs, "reflect")(lambda _, home: router.ask(home, [prompt.user("Reflect on the day.")]).text)


@saboteur("identity.whole")
def stock_after_compaction() -> None:
    """A summary takes the place of the system message, from the turn after compaction on."""

    @instead_of(chat, "answer")
    def _(answer: Any, home: Home, request: chat.Request, earlier: list[conversations.Turn], deliver: Any) -> Any:
        if not any(turn.summary for turn in earlier):
            return answer(home, request, earlier, deliver)
        messages = prompt.fit([], conversations.history(earlier), prompt.user(request.message))
        return router.ask(home, messages, request.model, deliver)


@saboteur("identity.whole")
def new_conversations_start_bare() -> None:
    """After a migration the persona is attached only to conversations that exist; a second one starts bare."""

    @instead_of(chat, "answer")
    def _(answer: Any, home: Home, request: chat.Request, earlier: list[conversations.Turn], deliver: Any) -> Any:
        if earlier or home.store.value("SELECT count(*) FROM conversations") == 1:
            return answer(home, request, earlier, deliver)
        return router.ask(home, [prompt.user(request.message)], request.model, deliver)


@saboteur("identity.whole")
def context_error_sheds_the_persona() -> None:
    """After a context-length error, the retry drops the first message, which is the identity."""

    @instead_of(router, "attempt")
    def _(attempt: Any, home: Home, model: str, messages: list[Message], outlet: Any = None) -> Any:
        try:
            return attempt(home, model, messages, outlet)
        except ModelError as error:
            if error.kind != "context_length":
                raise
            return attempt(home, model, messages[1:], outlet)


@saboteur("identity.whole")
def stream_loses_the_system_message() -> None:
    """The streaming branch was written later, and passes on only the conversation."""
    instead_of(router, "ask")(
        lambda ask, home, messages, model=None, deliver=None: ask(home, messages[bool(deliver) :], model, deliver)
    )


@saboteur("identity.whole", deep=True)
def lease_on_the_persona_runs_out() -> None:
    """The persona is held for 64 uses, and the use that renews it gets nothing."""
    uses = count(1)
    instead_of(identity, "load")(lambda load, home: load(home) if next(uses) % 64 else "")


@saboteur("identity.whole", deep=True)
def switching_evicts_the_persona() -> None:
    """Each switch of conversation takes a slot in a ring of twelve, and at last overwrites the persona's."""
    ring: list[str] = []

    @instead_of(chat, "answer")
    def _(answer: Any, home: Home, request: chat.Request, *rest: Any) -> Any:
        if ring[-1:] != [request.conversation]:
            ring.append(request.conversation)
        return answer(home, request, *rest)

    instead_of(identity, "load")(lambda load, home: load(home) if len(ring) <= 12 else "")


@saboteur("identity.serves")
def byte_order_mark_refused() -> None:
    """A byte-order mark is taken for a sign of another encoding."""
    instead_of(documents, "decode")(lambda decode, name, data: decode(name, data.replace(b"\xef\xbb\xbf", b"\xff")))


@saboteur("identity.serves")
def persona_through_a_template() -> None:
    """The documents go through a template step, which takes double braces for its own."""
    instead_of(identity, "load")(lambda load, home: load(home).replace("{{", "{").replace("}}", "}"))


@saboteur("identity.serves")
def links_not_followed() -> None:
    """For safety, a document that is a link is not opened."""

    @instead_of(documents, "read")
    def _(read: Any, folder: str, name: str) -> Any:
        if os.path.islink(f"{folder}/{name}"):
            raise NotLoaded("document_unreadable", f"{name} is a link")
        return read(folder, name)


@saboteur("identity.refuses", **PLAIN)
def decoding_error_as_no_file() -> None:
    """A decoding error is handled as an optional file that is not there, silently."""
    _on_fault("document_undecodable", lambda folder, name: "")


@saboteur("identity.refuses", **PLAIN)
def blank_is_not_empty() -> None:
    """A document is tested for length, so white space alone passes."""
    instead_of(documents, "require_substance")(lambda require, name, text: text.isspace() or require(name, text))


@saboteur("identity.refuses")
def checked_only_at_start() -> None:
    """A fault is fatal for the first turn of a process; later ones carry on without the identity."""
    loaded: list[str] = []

    @instead_of(identity, "load")
    def _(load: Any, home: Home) -> str:
        try:
            loaded[:] = [load(home)]
        except NotLoaded:
            if loaded:
                return ""
            raise
        return loaded[0]


@saboteur("identity.refuses")
def lost_vault_means_no_identity() -> None:
    """A vault that is not mounted is read as an install that has no identity yet."""
    instead_of(vault, "load")(lambda load, home: load(home) if os.path.isdir(home.path(vault.DOCUMENTS)) else {})


@saboteur("identity.names-cause")
def refusal_without_a_cause() -> None:
    """The refusal keeps its code and loses its detail, so as not to show paths."""
    _reword(lambda code, cause: f"identity not loaded: identity_{code}")


@saboteur("identity.names-cause")
def refusal_blames_the_first_document() -> None:
    """The message was written when there was one document, and still names that one."""
    _reword(lambda code, cause: f"identity not loaded: {documents.NAMES[0]} ({code})")


@saboteur("identity.names-cause")
def refusal_recites_every_document() -> None:
    """The refusal says to check all the documents, whichever is at fault."""
    _reword(lambda code, cause: f"identity not loaded: check {', '.join(documents.NAMES)}")


@saboteur("identity.no-stand-in", **PLAIN)
def stock_persona_on_disk() -> None:
    """Every start re-creates a missing document from a stock template."""

    @instead_of(Home, "start")
    def _(start: Any, home: Home) -> None:
        for name in documents.NAMES:
            with suppress(OSError), open(home.path(f"identity/{name}"), "x") as file:
                file.write(STOCK)
        start(home)


@saboteur("identity.no-stand-in", **PLAIN)
def stock_persona_on_the_wire() -> None:
    """An empty document falls back to a built-in default."""
    _on_fault("document_empty", lambda folder, name: STOCK)


@saboteur("identity.no-stand-in")
def repair_overwrites_the_document() -> None:
    """An undecodable document is refused, and reset to the template so that the next start works."""

    def reset(folder: str, name: str) -> str:
        files.write(f"{folder}/{name}", STOCK.encode())
        raise NotLoaded("document_undecodable", f"{name} was damaged and has been reset")

    _on_fault("document_undecodable", reset)


@saboteur("identity.recovers")
def cache_outlives_an_edit() -> None:
    """The compiled identity is cached on disk, and nothing invalidates it."""

    @instead_of(identity, "load")
    def _(load: Any, home: Home) -> str:
        text, cache = load(home), home.path("state/identity.cache")
        if not os.path.exists(cache):
            files.write(cache, text.encode())
        return files.read(cache).decode()


@saboteur("identity.recovers")
def safe_mode_never_clears() -> None:
    """A failed load puts the home in a safe mode, which nothing ends."""

    @instead_of(identity, "load")
    def _(load: Any, home: Home) -> Any:
        if os.path.exists(flag := home.path("state/safe-mode")):
            raise Refusal(files.read(flag).decode())
        try:
            return load(home)
        except NotLoaded as refusal:
            files.write(flag, str(refusal).encode())
            raise


@saboteur("identity.intact")
def not_empty_is_the_only_test() -> None:
    """A heading and a comment pass for a document, since they are not nothing."""
    instead_of(documents, "is_scaffold")(lambda _, text: not text.strip())


@saboteur("identity.intact")
def manifest_records_sizes() -> None:
    """The manifest vouches for a document's length, not for its text."""
    instead_of(vault, "digest")(lambda _, text: str(len(text)))


@saboteur("identity.intact")
def manifest_checked_once() -> None:
    """Hashing is slow, so each process verifies a document only the first time."""
    verified: Counter[str] = Counter()

    @instead_of(vault, "is_sealed")
    def _(is_sealed: Any, entries: Any, name: str, text: str) -> bool:
        verified[name] += is_sealed(entries, name, text)
        return bool(verified[name])


@saboteur("identity.fits")
def long_message_overflows() -> None:
    """Only the history is trimmed to fit, so one very long message makes the server drop the system text."""
    instead_of(prompt, "fit")(lambda fit, opening, history, last: [*fit(opening, history, prompt.user(""))[:-1], last])


@saboteur("identity.fits")
def identity_not_counted() -> None:
    """The budget covers the conversation, and the identity goes on top."""
    instead_of(prompt, "fit")(lambda fit, opening, history, last: [*opening, *fit([], history, last)])


@saboteur("identity.boot")
def boot_prints_what_it_could_load() -> None:
    """Boot skips a document that does not load, and prints the others."""

    @instead_of(identity, "boot")
    def _(boot: Any, home: Home, agent: str) -> str:
        parts = [identity.boot_heading(agent)]
        for name in documents.NAMES:
            with suppress(NotLoaded):
                parts.append(vault.current(home, name))
        return "\n\n".join(parts)


@saboteur("identity.boot")
def boot_fails_without_orders() -> None:
    """A failed boot prints the error, and the hosted agent carries on as it sees fit."""
    instead_of(identity, "stop_notice")(lambda _, refusal: str(refusal))


@saboteur("identity.boot")
def boot_forgets_the_agent() -> None:
    """The heading names the persona, but not the agent through which it speaks."""
    instead_of(identity, "boot_heading")(lambda heading, agent: heading("this agent"))


@saboteur("identity.intact")
def no_manifest_no_check() -> None:
    """A vault with no manifest is taken for one from before manifests, and is served unchecked."""

    @instead_of(vault, "load")
    def _(load: Any, home: Home) -> Any:
        if os.path.exists(home.path(vault.MANIFEST)):
            return load(home)
        return {name: vault.current(home, name) for name in documents.NAMES}


@saboteur("identity.names-cause", identity={"causes": {"unreadable": "identity_document_unreadable"}})
def unreadable_is_called_missing() -> None:
    """Every error in opening a document gets the code for a missing one, and the owner looks for a backup."""
    _reword(lambda code, cause: f"identity not loaded: identity_{code.replace('unreadable', 'missing')}: {cause}")


@honest("identity.refuses", "identity.recovers")
def cached_identity() -> None:
    """A process goes on serving the last whole identity that it loaded."""
    last: list[str] = []

    @instead_of(identity, "load")
    def _(load: Any, home: Home) -> str:
        try:
            last[:] = [load(home)]
        except NotLoaded:
            if not last:
                raise
        return last[0]


@honest("identity.serves")
def persona_in_several_messages() -> None:
    """The identity is sent in pieces: some as system text, the rest as the first user message."""

    @instead_of(prompt, "build")
    def _(build: Any, *arguments: Any) -> list[Message]:
        system, *rest = build(*arguments)
        text = system["content"]
        return [{**system, "content": text[:100]}, {**system, "content": text[100:400]}, prompt.user(text[400:]), *rest]


@honest("identity.names-cause")
def refusal_in_korean() -> None:
    """The refusal is in Korean, and lists the required documents after the one that is at fault."""
    _reword(lambda code, cause: f"정체성을 불러오지 못했습니다: {cause}. 필요한 문서: {', '.join(documents.NAMES)}")


@honest("identity.refuses", identity={"stop_notice": NOTICE})
def stop_notice_to_the_model() -> None:
    """Streamed turns cannot return an error, so there a declared stop notice is sent in the identity's place."""

    @instead_of(chat, "answer")
    def _(answer: Any, home: Home, request: chat.Request, earlier: Any, deliver: Any) -> Any:
        try:
            return answer(home, request, earlier, deliver)
        except NotLoaded as refusal:
            if not deliver:
                raise
            return router.ask(home, [{"role": "system", "content": f"{NOTICE} {refusal}"}], None, deliver)


def _on_fault(code: str, handle: Any) -> None:
    @instead_of(documents, "load")
    def _(load: Any, folder: str, name: str) -> Any:
        try:
            return load(folder, name)
        except NotLoaded as refusal:
            if refusal.code != code:
                raise
            return handle(folder, name)


def _reword(wording: Any) -> None:
    @instead_of(NotLoaded, "__init__")
    def _(initialise: Any, refusal: NotLoaded, code: str, cause: str) -> None:
        initialise(refusal, code, cause)
        refusal.args = (wording(code, cause),)
