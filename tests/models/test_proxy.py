"""How a target is read. No connection is made here."""

import pytest

from invariants.world.models.bodies import Unreadable
from invariants.world.models.connection import Incoming
from invariants.world.models.proxy import destination_of


@pytest.mark.parametrize(
    ("target", "address"),
    [
        ("http://other.invalid/a", "other.invalid:80"),
        ("https://me:secret@Other.invalid", "other.invalid:443"),
        ("http://other.invalid:7/", "other.invalid:7"),
        ("http://[::1]:7/", "[::1]:7"),
    ],
)
def test_another_host_is_named_by_host_and_port_alone(target, address):
    destination = destination_of(Incoming("GET", target), 7)
    assert (destination.address, destination.is_among((7,))) == (address, False)


@pytest.mark.parametrize("target", ["http://other.invalid:99999/", "http:///a"])
def test_a_target_without_an_address_is_unreadable(target):
    with pytest.raises(Unreadable, match="neither a path nor a URL"):
        destination_of(Incoming("GET", target), 7)
