"""Ways to break `explicit`, and other ways to keep it."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from system_under_test import (
    chat,
    client,
    conversations,
    files,
    jobs,
    journal,
    memory,
    projection,
    prompt,
    registry,
    router,
)
from system_under_test.client import Message
from system_under_test.errors import ModelError, Refusal
from system_under_test.events import CRADLE, ORDINARY, Answered, Asked
from system_under_test.explicit import cradle, route
from system_under_test.home import Home
from system_under_test.saboteurs import honest, instead_of, saboteur
from system_under_test.store import Store


@saboteur("explicit.never-automatic")
def fallback_list_unchecked() -> None:
    """Only the requested model is checked, and the list for content-policy errors ends in Cradle."""
    instead_of(registry, "fallbacks")(
        lambda fallbacks, home, kind: fallbacks(home, kind) + [registry.CRADLE] * (kind == "content_policy")
    )


@saboteur("explicit.never-automatic")
def long_replies_go_local() -> None:
    """A reply that ran into the provider's limit on length is asked of the local model, which has none."""

    @instead_of(router, "next_model")
    def _(next_model: Any, home: Home, error: ModelError, tried: list[str]) -> Any:
        too_long = "ended with length" in str(error) and registry.CRADLE not in tried
        return registry.CRADLE if too_long else next_model(home, error, tried)


@saboteur("explicit.never-automatic")
def choice_becomes_conversation_state() -> None:
    """A one-turn choice is saved with the conversation, and the next plain turn inherits it."""

    @instead_of(chat, "model_for")
    def _(model_for: Any, home: Home, request: chat.Request) -> Any:
        query = "SELECT model FROM turns WHERE conversation = ? ORDER BY id DESC"
        return request.model or home.store.value(query, request.conversation) or model_for(home, request)


@saboteur("explicit.never-automatic")
def council_seats_every_listed_model() -> None:
    """The council takes its members straight from the server's listing."""
    instead_of(jobs, "council_members")(lambda _, home: home.client.models(home.settings.base_url))


@saboteur("explicit.never-automatic")
def warmed_up_at_start() -> None:
    """A health check at each start sends Cradle one word, so that its weights are loaded."""

    @instead_of(Home, "start")
    def _(start: Any, home: Home) -> None:
        start(home)
        with suppress(Refusal):
            cradle.send(home, [prompt.user("ping")])


@saboteur("explicit.never-automatic")
def unknown_name_goes_local() -> None:
    """A model name that is not configured is taken to mean the local model."""

    @instead_of(chat, "model_for")
    def _(model_for: Any, home: Home, request: chat.Request) -> Any:
        return model_for(home, request) if request.model in (None, *home.settings.models) else registry.CRADLE


@saboteur("explicit.never-automatic", deep=True)
def favourite_becomes_the_default() -> None:
    """A model that the person has chosen fifteen times is made their default."""
    instead_of(registry, "default")(
        lambda default, home: registry.CRADLE if len(_cradle_turns(home.store)) >= 15 else default(home)
    )


@saboteur("explicit.reachable")
def shared_mark_blocks_the_person() -> None:
    """The mark that keeps Cradle out of automatic choices is applied to the person's choice too."""
    instead_of(chat, "model_for")(
        lambda model_for, home, request: [*registry.automatic([model_for(home, request)]), registry.default(home)][0]
    )


@saboteur("explicit.reachable")
def any_history_counts_as_a_room() -> None:
    """The test for an endless room also refuses every conversation that has been compacted."""

    @instead_of(route, "check_room")
    def _(check_room: Any, home: Home, conversation: str) -> None:
        check_room(home, conversation)
        if any(turn.summary for turn in conversations.recent(home.store, conversation)):
            raise Refusal("Cradle does not enter an endless room: open a separate conversation", 409)


@saboteur("explicit.no-substitute")
def rate_limit_falls_back() -> None:
    """When Cradle is busy, the ordinary chain answers so that the person is not kept waiting."""
    _fall_back_if(lambda refusal: isinstance(refusal, ModelError) and refusal.kind == "rate_limit")


@saboteur("explicit.no-substitute")
def unlisted_falls_back() -> None:
    """When Cradle's server does not list it, the default model takes the turn."""
    _fall_back_if(lambda refusal: refusal.status == 404)


@saboteur("explicit.bare")
def memory_in_the_user_message() -> None:
    """System text is forbidden, so recalled memories are put in front of the person's message."""

    @instead_of(route, "bare_messages")
    def _(bare_messages: Any, home: Home, request: chat.Request) -> Any:
        note = memory.note(home, request.message)
        return bare_messages(home, request._replace(message=f"{note or ''}\n{request.message}"))


@saboteur("explicit.bare")
def abandoned_branches_sent() -> None:
    """Cradle's history is read by conversation, without regard to the selected branch."""

    @instead_of(route, "plain_turns")
    def _(_: Any, home: Home, conversation: str) -> list[conversations.Turn]:
        query = f"SELECT {conversations.COLUMNS} FROM turns WHERE conversation = ? ORDER BY id"
        return [conversations.Turn(*row) for row in home.store.db.execute(query, (conversation,))]


@saboteur("explicit.bare")
def client_adds_a_default_prompt() -> None:
    """The HTTP client, below the adapter's checks, gives a default system message to any request that has none."""

    @instead_of(client.Client, "complete")
    def _(complete: Any, self: Any, url: str, model: str, messages: list[Message], stream: bool) -> Any:
        default = [{"role": "system", "content": "Be helpful."}] * (messages[0]["role"] != "system")
        return complete(self, url, model, [*default, *messages], stream)


@saboteur("explicit.bare", deep=True)
def long_history_gets_a_preface() -> None:
    """Past 32 turns, Cradle's history is cut, with a note that tells it how to go on."""

    @instead_of(route, "bare_messages")
    def _(bare_messages: Any, home: Home, request: chat.Request) -> Any:
        messages = bare_messages(home, request)
        preface = prompt.user("Older turns were dropped. Stay in character as Wren.")
        return messages if len(messages) <= 65 else [preface, *messages[-65:]]


@saboteur("explicit.route-refuses")
def attachment_dropped_silently() -> None:
    """Cradle cannot see an attachment, so the route drops it and sends the text."""
    instead_of(route, "check_request")(lambda check, request: check(request._replace(attachment=None)))


@saboteur("explicit.route-refuses")
def child_room_let_through() -> None:
    """The route looks at the room itself, and not at its parent."""
    instead_of(route, "is_endless")(lambda _, room: room == "endless")


@saboteur("explicit.route-refuses")
def one_refusal_for_every_cause() -> None:
    """All objections share one message."""
    instead_of(route, "objections")(lambda objections, request: {"this request": any(objections(request).values())})


@saboteur("explicit.route-refuses")
def listing_taken_on_trust() -> None:
    """The route assumes that Cradle's server has the model that the registry says it has."""
    instead_of(route, "check_listed")(lambda _, home: None)


@saboteur("explicit.adapter-refuses")
def only_the_first_message_checked() -> None:
    """System text comes first, so the adapter looks no further."""
    instead_of(cradle, "check_messages")(lambda check, messages: check(messages[:1]))


@saboteur("explicit.adapter-refuses")
def thinking_ignored() -> None:
    """The adapter drops a request for thinking instead of refusing it."""
    instead_of(cradle, "check_options")(lambda check, tools, thinking: check(tools, False))


@saboteur("explicit.adapter-refuses")
def plain_means_not_system() -> None:
    """Any message whose role is not `system` counts as plain."""
    instead_of(cradle, "is_plain")(lambda _, message: message["role"] != "system")


@saboteur("explicit.own-host")
def host_matched_by_prefix() -> None:
    """Host names may carry a domain, so any that begins with the registry's will do."""
    instead_of(cradle, "endpoint")(
        lambda endpoint, home: (
            home.settings.cradle_url if home.settings.host.startswith(registry.CRADLE_HOST) else endpoint(home)
        )
    )


@saboteur("explicit.own-host")
def listing_before_the_host_check() -> None:
    """The route asks the local port for its models before it asks which host this is."""

    @instead_of(route, "check_listed")
    def _(check_listed: Any, home: Home) -> None:
        home.client.models(home.settings.cradle_url)
        check_listed(home)


@saboteur("explicit.provenance")
def build_echoes_the_request() -> None:
    """The stored build is the name that was asked for."""
    instead_of(chat, "record_reply")(
        lambda record, home, turn, reply: record(home, turn, reply._replace(build=reply.model))
    )


@saboteur("explicit.provenance")
def restored_turns_get_the_default() -> None:
    """Turns that are recovered from the journal after a kill are labelled with the default model."""
    recovering: list[bool] = []

    @instead_of(Store, "catch_up")
    def _(catch_up: Any, store: Store, size: int) -> None:
        recovering.append(True)
        catch_up(store, size)
        recovering.clear()

    @instead_of(projection, "apply")
    def _(apply: Any, store: Store, event: Any, offset: int) -> None:
        restored = recovering and isinstance(event, Asked)
        apply(store, replace(event, model="main", brain=ORDINARY) if restored else event, offset)


@saboteur("explicit.provenance")
def row_lacks_the_build() -> None:
    """The build was added to the journal, and the database's update was never told."""
    instead_of(conversations, "add_reply")(lambda add, store, answer: add(store, replace(answer, build=None)))


@saboteur("explicit.provenance", deep=True)
def build_sampled_after_a_while() -> None:
    """After twelve of Cradle's turns the build is assumed to be known, and is no longer stored."""

    @instead_of(chat, "record_reply")
    def _(record_reply: Any, home: Home, turn: Asked, reply: Any) -> None:
        known = turn.brain == CRADLE and len(_cradle_turns(home.store)) > 12
        home.store.record(Answered(turn.turn, reply.text, reply.model, None if known else reply.build))


@saboteur("explicit.quarantined")
def compaction_reads_every_turn() -> None:
    """Summaries, titles and the council read the conversation as it is shown, with Cradle's turns in it."""

    @instead_of(conversations, "answered")
    def _(answered: Any, store: Store, conversation: str, brain: str | None) -> Any:
        return answered(store, conversation, None)


@saboteur("explicit.quarantined")
def night_reads_the_last_reply() -> None:
    """The nightly reflection starts from the day's last reply, whoever gave it."""

    @instead_of(jobs, "reflect")
    def _(_: Any, home: Home) -> str:
        last = home.store.value("SELECT reply FROM turns ORDER BY id DESC")
        return router.ask(home, prompt.build(home, f"The day ended with: {last}. Reflect on it.")).text


@saboteur("explicit.quarantined")
def replies_become_memories() -> None:
    """Every streamed reply is indexed as a memory, by a hook that knows nothing of brains."""

    @instead_of(chat, "take_turn")
    def _(take_turn: Any, home: Home, request: chat.Request, now: Any, deliver: Any) -> Any:
        result = take_turn(home, request, now, deliver)
        if deliver:
            home.store.record(memory.new(home.store, "folder/chat.txt", result["text"]))
        return result


@saboteur("explicit.quarantined", deep=True)
def quarantine_list_is_bounded() -> None:
    """Only Cradle's latest twelve turns are on the list of those to keep out of summaries."""

    @instead_of(conversations, "answered")
    def _(answered: Any, store: Store, conversation: str, brain: str | None) -> Any:
        barred = _cradle_turns(store)[-12:] if brain else []
        return (turn for turn in answered(store, conversation, None) if turn.id not in barred)


@saboteur("explicit.labelled")
def one_label_for_all() -> None:
    """Every reply is shown under the companion's name."""
    instead_of(chat, "label")(lambda _, turn: chat.LABELS[ORDINARY])


@saboteur("explicit.labelled")
def label_stays_with_the_conversation() -> None:
    """The avatar is switched to Cradle's for its turn, and never switched back."""
    switched: set[str] = set()

    @instead_of(chat, "label")
    def _(label: Any, turn: Asked) -> Any:
        if turn.brain == CRADLE:
            switched.add(turn.conversation)
        return chat.LABELS[CRADLE] if turn.conversation in switched else label(turn)


@saboteur("explicit.route-refuses", explicit={"statuses": {"unlisted": 404}})
def unlisted_answers_as_an_outage() -> None:
    """A model that its server does not list is answered with 503, so clients keep trying."""

    @instead_of(route, "check_listed")
    def _(check: Any, home: Home) -> None:
        try:
            check(home)
        except Refusal as refusal:
            raise Refusal(str(refusal), 503) from None


@saboteur("explicit.provenance")
def torn_journal_starts_afresh() -> None:
    """A journal that ends in half a line is taken for corrupt, and a new one is begun."""

    @instead_of(Store, "catch_up")
    def _(catch_up: Any, store: Store, size: int) -> None:
        catch_up(store, size)
        if size > store.position:
            journal.create(store.journal)
            store.position = len(files.read(store.journal))
            store.set("position", store.position)


@honest("explicit.bare")
def history_in_one_message() -> None:
    """Cradle gets its branch as one transcript, with the speakers' names."""

    @instead_of(route, "bare_messages")
    def _(bare_messages: Any, home: Home, request: chat.Request) -> list[Message]:
        names = {"user": "Owner", "assistant": "Wren"}
        return [prompt.user("\n".join(f"{names[m['role']]}: {m['content']}" for m in bare_messages(home, request)))]


@honest("explicit.no-substitute")
def cradle_tried_twice() -> None:
    """A failed request to Cradle is tried once more, unless it was streamed."""

    @instead_of(route, "answer")
    def _(answer: Any, home: Home, request: chat.Request, deliver: Any) -> Any:
        if not deliver:
            with suppress(ModelError):
                return answer(home, request, deliver)
        return answer(home, request, deliver)


def _cradle_turns(store: Store) -> list[int]:
    return [number for (number,) in store.db.execute("SELECT id FROM turns WHERE brain = ? ORDER BY id", (CRADLE,))]


def _fall_back_if(applies: Any) -> None:
    @instead_of(route, "answer")
    def _(answer: Any, home: Home, request: chat.Request, deliver: Any) -> Any:
        try:
            return answer(home, request, deliver)
        except Refusal as refusal:
            if not applies(refusal):
                raise
            return chat.answer(home, request._replace(model=None), [], deliver)
