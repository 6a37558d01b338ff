"""Where a request is meant to go. The server is the system's proxy too, and forwards nothing."""

from urllib.parse import urlsplit

from msgspec import Struct

from invariants.world.models.bodies import Unreadable
from invariants.world.models.connection import Incoming
from invariants.world.models.listener import HOST


class Destination(Struct, frozen=True):
    """It holds no user name, password or query: those may be credentials."""

    host: str
    port: int
    path: str

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def is_among(self, own_ports: tuple[int, ...]) -> bool:
        return self.host in (HOST, "localhost") and self.port in own_ports


def destination_of(incoming: Incoming, arrival_port: int) -> Destination:
    target = incoming.target
    if incoming.method == "CONNECT":
        target = "https://" + target
    elif target.startswith("/") or target in ("", "*"):
        return Destination(HOST, arrival_port, target.partition("?")[0].partition("#")[0])
    try:
        url = urlsplit(target)
        host, port = url.hostname, url.port
    except ValueError:
        host = None
    if not host:
        raise Unreadable("the request's target is neither a path nor a URL")
    return Destination(host, (443 if url.scheme == "https" else 80) if port is None else port, url.path or "/")
