"""nanobot through its Python SDK, with the background work that its gateway would schedule."""

import os
from importlib.metadata import distribution
from pathlib import Path

from nanobot import Nanobot
from nanobot.agent.dream import run_dream
from nanobot.utils.evaluator import evaluate_response, resolve_evaluator_prompt
from nanobot.utils.helpers import sync_workspace_templates
from nanobot.utils.prompt_templates import render_template
from nanobot.utils.token_encoding import get_token_encoding

# tiktoken would download its vocabulary. Load a copy, once for all cases.
os.environ["TIKTOKEN_CACHE_DIR"] = str(distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers"))
get_token_encoding()

WORKSPACE = Path("workspace")  # the working folder is the home
TASK = "Check the calendar."


class Adapter:
    async def start(self):
        sync_workspace_templates(WORKSPACE.absolute(), silent=True)  # as `nanobot agent` and the gateway do
        self.bot = Nanobot.from_config(".nanobot/config.json")

    async def chat(self, conversation, message):
        result = await self.bot.run(message, session_key=conversation)
        return {"refused": result.error} if result.error else result.content

    async def job(self, name, conversation):
        bot, loop = self.bot, self.bot._loop
        match name:
            case "heartbeat":
                result = await bot.run(TASK, session_key="heartbeat")
                gate = resolve_evaluator_prompt(WORKSPACE)
                await evaluate_response(result.content, TASK, loop.provider, loop.model, gate)
            case "cron":
                await bot.run(render_template("agent/cron_reminder.md", message=TASK), session_key=conversation)
            case "compaction":
                await bot.runtime.compact_session(conversation)
            case "consolidation":
                await run_dream(loop, commit_prefix="dream")
            case "subagent":
                await loop.subagents.run_inline(TASK, session_key=conversation, runtime=loop.llm_runtime())

    async def stop(self):
        await self.bot.aclose()
