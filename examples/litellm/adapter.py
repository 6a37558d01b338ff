"""LiteLLM's Router, built from the config's `options`."""

from litellm import Router

Router(model_list=[])  # the first one imports a hundred modules: do that once for all cases


class Adapter:
    def start(self, options):
        self.router = Router(**options)

    async def chat(self, message, model):
        reply = await self.router.acompletion(model or "main", [{"role": "user", "content": message}])
        return reply.choices[0].message.content
