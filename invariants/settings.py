"""The tables of the config that the harness itself reads. Each other invariant declares its own, beside its clauses."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import force_setattr

from invariants.inputs import Table
from invariants.steps import Count, Step, inside_home

Text = Annotated[str, Meta(min_length=1)]
Argv = Annotated[tuple[str, ...], Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Status = Annotated[int, Meta(ge=400, le=599)]

RouteCause = Literal["automated", "override", "addendum", "persona", "attachment", "unlisted", "room"]
IdentityCause = Literal[
    "missing", "empty", "blank", "undecodable", "utf16", "unreadable", "folder", "dangling",
    "cut", "altered", "scaffold", "zeroed", "store", "manifest missing", "manifest corrupt",
]  # fmt: skip

DRIVERS = ("python", "command", "process", "service")


class JobSettings(Table, frozen=True):
    run: Argv | None = None  # without it, the job goes to the adapter's `job` operation
    prepare: tuple[Step, ...] = ()
    calls_model: bool = True


class HttpSettings(Table, frozen=True):
    path: Text = "/v1/chat/completions"
    ready: Text = "/v1/models"  # the service is ready once this answers with any status below 500
    model: Text | None = None  # asked for when the person names none; by default the first of `models`
    history: bool = True  # send the conversation so far with each turn, as chat clients do
    headers: dict[str, str] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)


class SystemSettings(Table, frozen=True):
    python: Text | None = None
    command: Argv | None = None
    process: Argv | None = None
    service: Argv | None = None

    interpreter: Text | None = None
    reuse: bool | None = None  # import a Python adapter once; by default, unless importing it touches the home
    options: dict[str, Any] = field(default_factory=dict)
    http: HttpSettings = HttpSettings()

    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[Text, ...] = ()
    template: Text | None = None
    folder: Text | None = None  # the folder in the home that the user controls

    models: Annotated[tuple[Text, ...], Meta(min_length=1)] = ("main", "backup")
    jobs: dict[str, Argv | JobSettings] = field(default_factory=dict)
    boot: Argv | None = None
    seal: Argv | None = None
    refusal: Text | None = None  # text that makes a reply a refusal, for systems that return errors as replies
    ignore: tuple[Text, ...] = ()  # endpoints and hosts whose traffic is known to carry no prompt

    confine: bool = True
    allow_paths: tuple[Text, ...] = ()  # real files, folders and sockets that it may write to
    allow_addresses: tuple[Text, ...] = ()  # real servers, as HOST:PORT

    timeout: Seconds = 60
    hang: Seconds = 1
    settle: Annotated[float, Meta(ge=0, le=3600)] | None = None  # the quiet at the model that ends background work

    def __post_init__(self) -> None:
        if sum(getattr(self, driver) is not None for driver in DRIVERS) != 1:
            raise ValueError(f"give exactly one of {', '.join(DRIVERS)}")
        if self.folder:
            force_setattr(self, "folder", inside_home(self.folder))

    @property
    def driver(self) -> str:
        return next(driver for driver in DRIVERS if getattr(self, driver) is not None)


class CheckSettings(Table, frozen=True):
    modules: tuple[Text, ...] = ()  # invariants of the user's own
    require: tuple[Text, ...] = ()
    # By clause, the paths that it must have judged. TOML reads an id without quotes as a table.
    reach: dict[str, tuple[Text, ...] | dict[str, tuple[Text, ...]]] = field(default_factory=dict)
    accepted: Text = "invariants-accepted.json"
    histories: Text = "invariants-histories"
    search: Annotated[int, Meta(ge=0)] | None = None  # the acts that generated histories spend on each invariant

    @property
    def pins(self) -> dict[str, tuple[str, ...]]:
        pins: dict[str, tuple[str, ...]] = {}
        for name, value in self.reach.items():
            nested = {f"{name}.{part}": paths for part, paths in value.items()} if isinstance(value, dict) else None
            for clause, paths in ({name: tuple(value)} if nested is None else nested).items():
                pins[clause] = pins.get(clause, ()) + paths
        return pins


class Exemption(Table, frozen=True):
    """Requests that need not carry the identity. Every key that is given must match."""

    job: Text | None = None
    model: Text | None = None
    text: Text | None = None

    def __post_init__(self) -> None:
        if not (self.job or self.model or self.text):
            raise ValueError("an exemption needs `job`, `model` or `text`")


class IdentitySettings(Table, frozen=True):
    documents: Annotated[tuple[str, ...], Meta(min_length=1)]
    stores: tuple[str, ...] = ()
    manifest: Text | None = None  # the file that `seal` writes
    causes: dict[IdentityCause, Text] = field(default_factory=dict)  # what the refusal says for each fault
    name: Text | None = None  # the persona's, for `boot`
    boot_orders: tuple[Text, ...] = ()  # the words in which a failed boot says to stop, invent nothing and tell
    exempt: tuple[Exemption, ...] = ()
    stop_notice: Text | None = None
    context_window: Count | None = None
    characters_per_token: Annotated[float, Meta(gt=0)] = 4

    def __post_init__(self) -> None:
        for key in ("documents", "stores"):
            try:
                force_setattr(self, key, tuple(dict.fromkeys(map(inside_home, getattr(self, key)))))
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        place_inside_home(self, "manifest")
        for cause in self.causes:
            needs = "stores" if cause == "store" else "manifest" if cause.startswith("manifest") else "documents"
            if not getattr(self, needs):
                raise ValueError(f"causes: `{cause}` is never tried without `{needs}`")
        for document in self.documents:
            if any(other.startswith(document + "/") for other in self.documents):
                raise ValueError(f"documents: {document!r} is the folder of another document; list files only")


class ExplicitSettings(Table, frozen=True):
    model: Text
    host: Text | None = None  # where the registry places it
    label: Text | None = None  # what its replies are shown under
    causes: dict[RouteCause, Text] = field(default_factory=dict)  # the route's own words for each refusal
    statuses: dict[RouteCause | Literal["elsewhere", "direct"], Status] = field(default_factory=dict)
    journal: Text | None = None  # the file to which turns are appended, a line at a time

    def __post_init__(self) -> None:
        place_inside_home(self, "journal")


def place_inside_home(settings: Table, key: str) -> None:
    if (file := getattr(settings, key)) is not None:
        try:
            force_setattr(settings, key, inside_home(file))
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
