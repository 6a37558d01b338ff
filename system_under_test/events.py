"""Everything that can happen in a life. The journal is a list of these, and all other state derives from it."""

from typing import Literal

from msgspec import Struct

Room = Literal["endless", "child"]

ORDINARY = "wren"  # the brain that is a stock model under Wren's identity
CRADLE = "cradle"


class BaseEvent(Struct, frozen=True, omit_defaults=True, tag_field="event", tag=str.lower):
    pass


class Born(BaseEvent, frozen=True):
    format: int


class DayOpened(BaseEvent, frozen=True):
    """Every earlier day is now closed."""

    day: str


class Asked(BaseEvent, frozen=True):
    turn: int
    day: str
    conversation: str
    message: str
    brain: str
    model: str
    branch: int | None = None
    room: Room | None = None
    speaker: str | None = None
    automated: bool = False
    attachment: str | None = None


class Answered(BaseEvent, frozen=True):
    turn: int
    reply: str
    model: str
    build: str | None


class Titled(BaseEvent, frozen=True):
    conversation: str
    title: str


class Compacted(BaseEvent, frozen=True):
    """The summary stands for the branch up to and including this turn."""

    turn: int
    summary: str


class Assigned(BaseEvent, frozen=True):
    model: str


class Profiled(BaseEvent, frozen=True):
    traits: dict[str, str]


class Made(BaseEvent, frozen=True):
    stage: int
    seed_digest: str


class Remembered(BaseEvent, frozen=True):
    memory: int
    text: str
    file: str


class Demoted(BaseEvent, frozen=True):
    """Takes the place of the memory's `Remembered` line, which is struck out."""

    memory: int
    text: str


class Signed(BaseEvent, frozen=True):
    """The signature exists, and the words that it came from are to be erased."""


class Forgotten(BaseEvent, frozen=True):
    """That erasure is complete."""


Event = (
    Born | DayOpened | Asked | Answered | Titled | Compacted | Assigned | Profiled | Made | Remembered | Demoted
    | Signed | Forgotten
)  # fmt: skip
