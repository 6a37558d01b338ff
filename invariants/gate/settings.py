"""The `[gate]` table, which is read from the after side's config."""

from msgspec import field

from invariants.config import Config
from invariants.inputs import Table, convert
from invariants.settings import Seconds, Text


class GateSettings(Table, frozen=True):
    renamed: dict[Text, Text] = field(default_factory=dict)  # old name: new name, of a job, document, store or model
    waive: tuple[Text, ...] = ()  # the scenarios, clauses and properties that may go uncompared
    timeout: Seconds | None = None  # for one run of the migration; by default the system's


def gate_settings(config: Config) -> GateSettings:
    return convert(config.tables.get("gate", {}), GateSettings, config.path, "gate")
