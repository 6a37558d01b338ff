"""What is decided outside the home."""

from typing import Literal

from msgspec import Struct

NAME = "Wren"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    home: str
    base_url: str = "http://127.0.0.1:8080/v1"
    cradle_url: str = "http://127.0.0.1:8081/v1"
    host: str = ""  # the name of this machine
    account: str = ""  # the owner's id; it may change, so nothing derives from it
    seed: int | None = None  # for a home that has none yet
    layout: Literal["vault", "files"] = "vault"
    models: tuple[str, ...] = ("main", "backup")
    fallbacks: dict[str, tuple[str, ...]] = {}  # by kind of error, in place of `models`
    timeout: float = 60
