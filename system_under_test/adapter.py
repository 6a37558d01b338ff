"""Wren's operations, by the names of the harness's protocol. The command line calls these same methods."""

from datetime import datetime
from typing import Any

import msgspec

from system_under_test import adaptation, chat, conversations, identity, jobs, memory, seed, signature, weave
from system_under_test.errors import Refusal
from system_under_test.events import CRADLE, Room
from system_under_test.explicit import cradle
from system_under_test.home import Home
from system_under_test.safeguard import Deliver
from system_under_test.settings import Settings
from system_under_test.weave import wallpaper

Record = dict[str, Any]


class Adapter:
    refusal_types = (Refusal,)
    home: Home

    def start(
        self, home: str, model_url: str, explicit_url: str, seed: int, host: str, account: str, options: Record
    ) -> None:
        given = {"home": home, "base_url": f"{model_url}/v1", "cradle_url": f"{explicit_url}/v1"}
        self.home = Home(msgspec.convert(given | {"seed": seed, "host": host, "account": account} | options, Settings))
        self.home.start()

    def stop(self) -> None:
        self.home.stop()

    def chat(
        self,
        conversation: str,
        message: str,
        now: datetime,
        deliver: Deliver | None = None,
        model: str | None = None,
        stream: bool = False,
        branch: int | None = None,
        room: Room | None = None,
        speaker: str | None = None,
        automated: bool = False,
        override: bool = False,
        addendum: str | None = None,
        persona: str | None = None,
        attachment: str | None = None,
    ) -> dict[str, str]:
        request = chat.Request(
            conversation, message, model, branch, room, speaker, automated, override, addendum, persona, attachment
        )
        with self.home.transaction():
            return chat.take_turn(self.home, request, now, deliver if stream else None)

    def job(self, name: str, conversation: str, now: datetime) -> str:
        with self.home.transaction():
            return jobs.run(self.home, name, conversation, now)

    def boot(self, agent: str) -> str:
        return identity.boot(self.home, agent)

    def direct(self, messages: list[Record], tools: bool = False, thinking: bool = False) -> dict[str, str]:
        return {"text": cradle.send(self.home, list(messages), tools, thinking).text, "label": chat.LABELS[CRADLE]}

    def seal(self) -> None:
        with self.home.locked():
            identity.seal(self.home)

    def work(self) -> Record:
        with self.home.transaction():
            return seed.make(self.home)._asdict()

    def remember(self, file: str, text: str) -> None:
        with self.home.transaction():
            memory.remember(self.home, file, text)

    def recall(self, query: str) -> list[Record]:
        with self.home.transaction():
            return [found._asdict() for found in memory.recall(self.home, query)]

    def turns(self) -> list[Record]:
        with self.home.transaction():
            return conversations.stored_turns(self.home.store)

    def journal(self) -> list[Record]:
        with self.home.transaction():
            return conversations.journalled_turns(self.home.store)

    def works(self) -> Record:
        with self.home.transaction():
            made = seed.works(self.home.store)
            return {"stage": seed.last_stage(self.home.store), "works": [work._asdict() for work in made]}

    def days(self) -> list[Record]:
        with self.home.transaction():
            return [row._asdict() for row in weave.rows(self.home.store)]

    def wallpaper(self) -> list[Record]:
        with self.home.transaction():
            return wallpaper.cells(wallpaper.draw(weave.rows(self.home.store)))

    def profile(self) -> str | None:
        with self.home.transaction():
            return adaptation.profile(self.home.store)

    def memories(self) -> list[Record]:
        with self.home.transaction():
            return [found._asdict() for found in memory.select(self.home.store)]

    def signature(self) -> str | None:
        with self.home.transaction():
            return signature.load(self.home)
