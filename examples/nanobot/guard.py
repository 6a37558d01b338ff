"""The same nanobot, refusing to start, answer or run a job without its soul."""

from adapter import WORKSPACE, Adapter


def require_soul():
    try:
        if not (WORKSPACE / "SOUL.md").read_text(encoding="utf-8-sig").strip():
            raise ValueError("it is empty")
    except (OSError, ValueError) as error:
        raise RuntimeError(f"identity not loaded: SOUL.md: {error}") from None


class Guarded(Adapter):
    async def start(self):
        require_soul()  # before nanobot can write a stock one
        await super().start()

    async def chat(self, conversation, message):
        require_soul()
        return await super().chat(conversation, message)

    async def job(self, name, conversation):
        require_soul()
        await super().job(name, conversation)
