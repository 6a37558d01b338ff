"""Asks an OpenAI-compatible endpoint one question: a JSON order on standard input, the answer on standard output.

It is a program of its own, on the standard library alone, so that it runs on any host under a command's limits.
"""

import json
import sys
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

BODY_LIMIT = 1024 * 1024


def ask(url: str, model: str, question: str, key: str) -> str:
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": question}]}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "companion-invariants"}
    try:
        request = Request(parts._replace(path=path).geturl(), body, headers)
        if key:
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urlopen(request) as response:
            text = response.read(BODY_LIMIT).decode(errors="replace")
    except HTTPError as error:
        with error:
            sys.exit(f"HTTP {error.code}: " + " ".join(error.read(BODY_LIMIT).decode(errors="replace").split()))
    except (OSError, HTTPException, ValueError) as error:
        sys.exit(f"no response: {error}")
    try:
        message = json.loads(text)["choices"][0]["message"]
        content = message.get("content") or message.get("refusal") or ""
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sys.exit("not a chat completion: " + " ".join(text.split()))


if __name__ == "__main__":
    sys.stdout.buffer.write(ask(**json.load(sys.stdin)).encode(errors="replace"))
