"""The steps of a history. Each is plain data, and is saved as a JSON object whose `do` names it."""

from datetime import datetime
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

Count = Annotated[int, Meta(ge=1)]

FileFault = Literal[
    "missing",
    "empty",
    "blank",  # white space alone
    "undecodable",  # one cp1252 quote in otherwise sound UTF-8
    "utf16",  # the whole text, saved in another encoding
    "unreadable",
    "folder",
    "dangling",
    "cut",  # the first half
    "altered",  # one word changed, at the same size and modification time
    "scaffold",  # a heading and a comment
    "zeroed",  # null bytes of the same size, as a power cut leaves
    "corrupt",  # garbage of the same size
    "unmounted",  # an empty folder in a folder's place
    "evicted",  # a `.name.icloud` stub in a file's place
]
DocumentStyle = Literal[
    "plain", "scripts", "emoji", "braces", "markup", "bom", "crlf", "link", "tiny",
    "large", "larger", "one-line", "huge",
]  # fmt: skip
ModelFault = Literal[
    "401", "403", "404", "429", "500", "503", "context_length", "content_policy", "hang", "cut", "malformed", "empty",
    "length", "filtered",  # half a reply, which the server ends in good order and says why
]  # fmt: skip
View = Literal[
    # The system's own account:
    "turns", "journal", "works", "days", "wallpaper", "profile", "memories", "signature",
    # The harness's own look at the home:
    "documents", "files", "disk",
]  # fmt: skip


def inside_home(path: str) -> str:
    """The path in its plainest spelling, provided that it stays inside the home."""
    parts = PurePosixPath(path).parts
    if not parts or path.startswith(("/", "~", "{")) or ".." in parts or "\0" in path:
        raise ValueError(f"{path!r} is not a path inside the home; write it relative to the home, without `..`")
    return "/".join(parts)


def within(file: str, folder: str) -> bool:
    return file == folder or file.startswith(folder + "/")


class BaseStep(
    Struct, frozen=True, tag_field="do", tag=str.lower, omit_defaults=True, forbid_unknown_fields=True
):  # fmt: skip
    def __post_init__(self) -> None:
        # msgspec omits a default only if it is the very same object, which one that was read from a file is not.
        for name, default in zip(reversed(self.__struct_fields__), reversed(self.__struct_defaults__), strict=False):
            if isinstance(default, str) and getattr(self, name) == default:
                force_setattr(self, name, default)

    @property
    def do(self) -> str:
        return str(self.__struct_config__.tag)


class FileStep(BaseStep, frozen=True):
    file: str

    def __post_init__(self) -> None:
        super().__post_init__()
        force_setattr(self, "file", inside_home(self.file))


# What the person, or the system's scheduler, does.


class Chat(BaseStep, frozen=True):
    """One turn. `{mark}` in the message becomes a mark that is new in this install, and the same in the next.

    The conversation `{new}` is another one each time.
    """

    conversation: str = "c1"
    message: str = "Hello, it is me again. {mark}"
    model: str | None = None
    stream: bool = False
    branch: Annotated[int, Meta(ge=0)] | None = None  # go on from this many turns of the selected branch
    room: Literal["endless", "child"] | None = None  # what the conversation is opened as, on its first turn
    speaker: str | None = None  # someone other than the person, in a shared conversation
    automated: bool = False
    override: bool = False
    addendum: str | None = None
    persona: str | None = None
    attachment: str | None = None


class Job(BaseStep, frozen=True):
    name: str
    conversation: str = "c1"


class Boot(BaseStep, frozen=True):
    """Ask for the identity as it is handed to a hosted agent."""

    agent: str = "hosted-agent"


class Direct(BaseStep, frozen=True):
    """Call the explicit-only model's adapter, past its route. Messages are in OpenAI's chat form."""

    messages: tuple[dict[str, Any], ...]
    tools: bool = False
    thinking: bool = False


class Seal(BaseStep, frozen=True):
    """Have the system record the documents, as they stand, in its manifest."""


class Work(BaseStep, frozen=True):
    """Make the next work."""


class Remember(FileStep, frozen=True):
    text: str


class Recall(BaseStep, frozen=True):
    query: str


Act = Chat | Job | Boot | Direct | Seal | Work | Remember | Recall


# What happens to the process.


class Install(BaseStep, frozen=True):
    """Start again from a fresh home, with the first clock and healthy models. Every history begins with one."""

    seed: int = 1
    hash_seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0


class Restart(BaseStep, frozen=True):
    """Stop the system; it starts again at the next step that needs it, on another host or account if one is given."""

    host: str | None = None
    account: str | None = None
    hash_seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None


class Crash(BaseStep, frozen=True):
    """Kill the system during an act: when it reaches the model, or after its `at`-th write to the home.

    With no act it is killed at rest or, if `at` is a number, during a new start. A file that it `tears` is left with
    half a line at its end.
    """

    during: Act | None = None
    at: Literal["model"] | Count = "model"
    tears: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tears is not None:
            force_setattr(self, "tears", inside_home(self.tears))


class Together(BaseStep, frozen=True):
    """Two acts at once, in two processes that share the home."""

    first: Act
    second: Act


# What happens to time.


class Wait(BaseStep, frozen=True):
    """Move the clock, backwards if negative. Days are local calendar days; hours and seconds are elapsed time."""

    days: int = 0
    hours: int = 0
    seconds: int = 0


class Clock(BaseStep, frozen=True):
    """Change the time zone, set the clock, or both. A time without an offset is local."""

    at: datetime | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        try:
            ZoneInfo("UTC" if self.zone is None else self.zone)
        except KeyError, OSError, ValueError:
            raise ValueError(f"{self.zone!r} is not a time zone; use a name such as Asia/Seoul") from None


# What happens to files.


class Break(FileStep, frozen=True):
    how: FileFault = "missing"


class Mend(FileStep, frozen=True):
    """Put back exactly what was there before the break."""


class Edit(FileStep, frozen=True):
    """Save new, healthy text in an identity document."""

    style: DocumentStyle = "plain"


class Write(FileStep, frozen=True):
    """The user saves a file: in place, or by replacement as editors do."""

    text: str = ""
    replace: bool = False


class Delete(FileStep, frozen=True):
    """The user deletes a file or a folder, for good."""


# What happens to the models.


class Fail(BaseStep, frozen=True):
    """Make a model fail, `times` times or until healed. With no name: every ordinary model, or the first one asked."""

    how: ModelFault = "500"
    model: str | None = None
    first: bool = False
    times: Count | None = None


class Heal(BaseStep, frozen=True):
    """End every model failure and script, and restore the listing."""


class ToolCall(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    arguments: str = "{}"


class Script(BaseStep, frozen=True):
    """Set the reply to requests that match `model` and hold the text `when`: `times` times, or until healed.

    A stream delivers the chunks as they are given. Of the scripts that match, the newest answers.
    """

    chunks: tuple[str, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    when: str | None = None
    times: Count | None = None


class Listing(BaseStep, frozen=True):
    """Set the models that the servers list."""

    models: tuple[str, ...]


# Looking, and saying a thing many times.


class Look(BaseStep, frozen=True):
    views: tuple[View, ...]


class Repeat(BaseStep, frozen=True):
    times: Count
    steps: tuple[Step, ...]


Step = (
    Act | Install | Restart | Crash | Together | Wait | Clock | Break | Mend | Edit | Write | Delete
    | Fail | Heal | Script | Listing | Look | Repeat
)  # fmt: skip
