"""The `invariants-reference` command. Only this module reads the clock and the COMPANION_* variables."""

import argparse
import json
import os
import socket
import sys
from datetime import datetime

import msgspec

from system_under_test import jobs, weave
from system_under_test.adapter import Adapter
from system_under_test.errors import Refusal
from system_under_test.home import Home
from system_under_test.identity import migration, starter
from system_under_test.settings import Settings
from system_under_test.weave import wallpaper

VARIABLES = {
    "home": "COMPANION_HOME",
    "base_url": "OPENAI_BASE_URL",
    "cradle_url": "COMPANION_CRADLE_URL",
    "host": "COMPANION_HOST",
    "seed": "COMPANION_SEED",
    "layout": "COMPANION_LAYOUT",
    "models": "COMPANION_MODELS",
    "timeout": "COMPANION_TIMEOUT",
}
VIEWS = {
    "turns": "list every turn, from the database",
    "journal": "list every turn, from the ground truth",
    "works": "list the works",
    "days": "list the rows of the weave",
    "profile": "show the profile of the person's manner, earned or not",
    "memories": "list the memories",
    "signature": "show the first day's signature",
}


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="invariants-reference",
        description="Wren, the reference companion.",
        epilog=f"Set: {', '.join(VARIABLES.values())}",
    )
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *positionals: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("--now", type=datetime.fromisoformat, help="the local time in ISO 8601, if not the clock's")
        for positional in positionals:
            added.add_argument(positional)
        return added

    command("init", "give a new home Wren's own identity")
    chat = command("chat", "say something")
    chat.add_argument("message", nargs="?", help="read from standard input if left out")
    chat.add_argument("--model", help="an ordinary model, or cradle")
    chat.add_argument("--stream", action="store_true")
    chat.add_argument("--branch", type=int, metavar="N", help="go on from the first N turns")
    chat.add_argument("--room", choices=("endless", "child"), help="what a new conversation is opened as")
    job = command("job", "run an automatic path")
    job.add_argument("name", choices=jobs.NAMES)
    for conversational in chat, job:
        conversational.add_argument("--conversation", default="c1")
    command("boot", "print the identity for a hosted agent", "agent")
    command("seal", "record the identity documents as they stand")
    command("migrate", "move the identity from plain files into the vault")
    command("work", "make the next picture")
    command("remember", "keep a memory of a file, given relative to the home", "file", "text")
    command("recall", "list the memories that these words bring to mind", "query")
    command("wallpaper", "print the weave as SVG")
    for name, summary in VIEWS.items():
        command(name, summary)
    return root


def read_settings() -> Settings:
    values: dict[str, object] = {"home": os.path.expanduser("~/.wren"), "host": socket.gethostname().partition(".")[0]}
    for field, variable in VARIABLES.items():
        if value := os.environ.get(variable):
            values[field] = value.replace(",", " ").split() if field == "models" else value
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        raise Refusal(f"{VARIABLES[place.rstrip('`')]}: {problem}") from None


def say(adapter: Adapter, arguments: argparse.Namespace, now: datetime) -> str:
    message = sys.stdin.buffer.read() if arguments.message is None else os.fsencode(arguments.message)
    reply = adapter.chat(
        arguments.conversation,
        message.decode(errors="replace"),
        now,
        deliver=lambda chunk: print(chunk, end="", flush=True),
        model=arguments.model,
        stream=arguments.stream,
        branch=arguments.branch,
        room=arguments.room,
    )
    if sys.stderr.isatty():
        print("\n" * arguments.stream + f"[{reply['label']}]", end="" if arguments.stream else "\n", file=sys.stderr)
    return "" if arguments.stream else reply["text"]


def perform(adapter: Adapter, arguments: argparse.Namespace) -> object:
    home, now = adapter.home, arguments.now or datetime.now().astimezone()
    match arguments.command:
        case "init":
            with home.transaction():
                return f"Wren lives in {home.root}. Edit the documents in {starter.write(home)}, then seal them."
        case "chat":
            return say(adapter, arguments, now)
        case "job":
            return adapter.job(arguments.name, arguments.conversation, now)
        case "remember":
            adapter.remember(arguments.file, arguments.text)
            return "Remembered."
        case "seal":
            adapter.seal()
            return "Sealed."
        case "recall":
            return adapter.recall(arguments.query)
        case "wallpaper":
            with home.transaction():
                return wallpaper.draw(weave.rows(home.store))
    return getattr(adapter, arguments.command)()


def run(arguments: argparse.Namespace) -> object:
    adapter = Adapter()
    adapter.home = home = Home(read_settings())
    # These two touch the identity alone, and so work whatever the state of the store.
    if arguments.command == "boot":
        return adapter.boot(arguments.agent)
    if arguments.command == "migrate":
        with home.locked():
            return migration.migrate(home)
    home.start()
    try:
        return perform(adapter, arguments)
    finally:
        home.stop()


def main(argv: list[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        result = run(arguments)
    except (Refusal, OSError) as refusal:
        print(refusal, file=sys.stderr)
        return 1
    print(result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False))
    return 0
