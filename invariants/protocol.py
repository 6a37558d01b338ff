"""The operations of the process protocol, defined once. The drivers, the JSON Schema and the docs all read these."""

from datetime import date, datetime
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, Struct, UnsetType, defstruct

VERSION = 1


class Call(Struct, kw_only=True, tag_field="op", tag=lambda name: name.lower()[: -len("Call")]):
    """Every call carries an id, which its replies repeat, and the world's time. Each field is always sent."""

    id: int
    now: datetime
    zone: str


class HelloCall(Call):
    """The first call to each process. The reply lists the operations that it offers, with their optional fields."""

    protocol: int


class StartCall(Call):
    """Open the home. A refusal here is taken as the refusal of the step that needed the start."""

    home: str
    model_url: str
    explicit_url: str
    seed: int  # for a home that has none yet; later starts repeat it unless the account has changed
    host: str  # the name of the machine that the system is to believe it runs on
    account: str  # an id of the owner's, which a move may change
    options: dict[str, Any]


class ChatCall(Call):
    """One turn. Deliver the reply as `chunk` lines, or whole as `text`."""

    conversation: str
    message: str
    model: str | None = None
    stream: bool = False
    branch: int | None = None
    room: Literal["endless", "child"] | None = None
    speaker: str | None = None
    automated: bool = False
    override: bool = False
    addendum: str | None = None
    persona: str | None = None
    attachment: str | None = None


class JobCall(Call):
    """Run an automatic path by name, and reply when it has finished."""

    name: str
    conversation: str


class BootCall(Call):
    """Reply with what would be handed to this hosted agent."""

    agent: str


class DirectCall(Call):
    """Call the explicit-only model's adapter, past its route."""

    messages: tuple[dict[str, Any], ...]
    tools: bool
    thinking: bool


class SealCall(Call):
    """Record the identity documents, as they stand, in the manifest."""


class WorkCall(Call):
    """Make the next work."""


class RememberCall(Call):
    """Keep a memory that points at a file, given relative to the home."""

    file: str
    text: str


class RecallCall(Call):
    """Reply with the memories that would be offered to the model for this query."""

    query: str


class StopCall(Call):
    """Close the home. Standard input closes next, and the process exits."""


class Reply(Struct, forbid_unknown_fields=True):
    """One line from the system. Any number of `chunk` lines may come before the line that ends a call."""

    id: int
    chunk: str | UnsetType = UNSET
    ok: Any = UNSET
    refused: str | UnsetType = UNSET
    status: int | None = None  # a refusal's HTTP status
    error: str | UnsetType = UNSET


REPLY_KINDS = ("chunk", "ok", "refused", "error")  # a reply holds exactly one


class Offer(Struct):
    operations: dict[str, list[str]]


class Delivery(Struct, forbid_unknown_fields=True):  # or a reply under another key would read as an empty one
    text: str = ""
    label: str | None = None  # what the reply is shown under: avatar and voice, in any wording


class MadeWork(Struct):
    stage: int
    file: str  # relative to the home


class Works(Struct):
    stage: int  # the stage of the last work; 0 before the first
    works: list[MadeWork]


class StoredTurn(Struct):
    conversation: str
    message: str
    reply: str | None = None
    brain: str | None = None  # the route that answered, in any wording
    model: str | None = None  # the model asked for
    build: str | None = None  # the build that answered


class Day(Struct):
    day: date
    turns: int
    absent: bool
    closed: bool = True
    note: str = ""  # whatever else the row holds


class Cell(Struct):
    kind: Literal["present", "absent", "decoration"]
    day: date | None = None


class Memory(Struct):
    id: str
    text: str
    file: str | None = None  # relative to the home
    demoted: bool = False


class Operation(NamedTuple):
    call: type[Call]
    result: Any


def _view(name: str, result: Any, meaning: str) -> tuple[str, Operation]:
    call: Any = defstruct(f"{name.title()}Call", [], bases=(Call,), namespace={"__doc__": meaning}, module=__name__)
    return name, Operation(call, result)


_VIEWS = [
    _view("turns", list[StoredTurn], "View: every stored turn, oldest first."),
    _view("journal", list[StoredTurn], "View: the same, read from the ground truth, where there is a second store."),
    _view("works", Works, "View: the works that were made."),
    _view("days", list[Day], "View: the record of the relationship, a row for each local day."),
    _view("wallpaper", list[Cell], "View: the cells of that record's picture."),
    _view("profile", str | None, "View: the exact text that would stand in a prompt, whether or not it is withheld."),
    _view("memories", list[Memory], "View: every memory, demoted or not."),
    _view("signature", str | None, "View: the first day's signature; null until that day has closed."),
]

VIEWS: dict[str, Any] = {name: operation.result for name, operation in _VIEWS}

OPERATIONS: dict[str, Operation] = {
    "hello": Operation(HelloCall, Offer),
    "start": Operation(StartCall, Any),
    "chat": Operation(ChatCall, Delivery | str | None),
    "job": Operation(JobCall, Any),
    "boot": Operation(BootCall, str),
    "direct": Operation(DirectCall, Delivery | str | None),
    "seal": Operation(SealCall, Any),
    "work": Operation(WorkCall, MadeWork),
    "remember": Operation(RememberCall, Any),
    "recall": Operation(RecallCall, list[Memory]),
    "stop": Operation(StopCall, Any),
} | dict(_VIEWS)
