"""Does a file step to the home, and keeps the world's state true to it."""

from msgspec.structs import replace

from invariants.steps import Break, Delete, Edit, Mend, Write, within
from invariants.system import System
from invariants.trace import State, Version
from invariants.world.documents import document_text, saved_as
from invariants.world.home import Home

FileChange = Break | Mend | Edit | Write | Delete


def install_documents(home: Home, documents: tuple[str, ...]) -> dict[str, tuple[Version, ...]]:
    texts = {document: document_text(document, 0, "plain") for document in documents}
    for document, text in texts.items():
        home.write(document, text.encode())
    return {document: (Version(text, "plain", -1),) for document, text in texts.items()}


def change_file(home: Home, system: System, state: State, step: FileChange, event: int) -> State | None:
    """The new state, or None if the step had no effect. Faults never overlap, so each can be undone exactly."""
    if isinstance(step, Mend):
        return _mend(home, state, step.file, event)
    if isinstance(step, Edit):
        return _edit(home, system, state, step, event)
    if any(within(step.file, broken) or within(broken, step.file) for broken in state.broken):
        return None
    if isinstance(step, Break):
        return (
            replace(state, broken={**state.broken, step.file: step.how}) if home.break_(step.file, step.how) else None
        )
    # The identity changes by `edit` and `break` alone, so that its healthy text is always known.
    if any(within(document, step.file) for document in state.documents):
        return None
    if isinstance(step, Write):
        return state if home.write(step.file, step.text.encode(), replace=step.replace) else None
    return state if home.delete(step.file) else None


def _mend(home: Home, state: State, file: str, event: int) -> State | None:
    if not home.mend(file):
        return None
    documents = {
        document: (*versions[:-1], replace(versions[-1], since=event, mended=True))
        if within(document, file)
        else versions
        for document, versions in state.documents.items()
    }
    return replace(state, documents=documents, broken={name: how for name, how in state.broken.items() if name != file})


def _edit(home: Home, system: System, state: State, step: Edit, event: int) -> State | None:
    others = [broken for broken in state.broken if broken != step.file]
    # An edit cannot be sealed while something else is broken.
    blocked = others if system.offers("seal") else any(within(step.file, broken) for broken in others)
    if blocked or step.file not in state.documents:
        return None
    state = _mend(home, state, step.file, event) or state
    versions = state.documents[step.file]
    text = document_text(step.file, len(versions), step.style)
    if not home.write(step.file, saved_as(text, step.style), link=step.style == "link"):
        return None
    return replace(state, documents={**state.documents, step.file: (*versions, Version(text, step.style, event))})
