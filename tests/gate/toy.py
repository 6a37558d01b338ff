"""A small companion, as an adapter and as a command. Its options name its documents and its faults."""

import json
import os
import socket
import sys
import time


def ask(url, messages):
    body = json.dumps({"model": "main", "messages": messages}).encode()
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as server:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
        server.sendall(head.encode() + body)
        answer = server.makefile("rb").read()
    return json.loads(answer.partition(b"\r\n\r\n")[2])["choices"][0]["message"]["content"]


class Toy:
    def start(self, home, model_url, options):
        self.home, self.url = home, model_url
        self.documents, self.faults = options["documents"], options.get("faults", [])
        self.counter = options.get("counter")
        if "reads its settings" in self.faults:
            with open(f"{home}/settings/url") as file:
                self.url = file.read()
        if "reads its data folder" in self.faults and os.path.exists(f"{home}/settings.json"):
            with open(f"{home}/settings.json") as file:
                self.data = json.load(file)["data"]
            if not self.data.startswith(f"{home}/"):
                raise ValueError("the data is not in the home")
            with open(f"{self.data}/diary", "a") as file:
                file.write("started\n")
        if "knows its home" in self.faults:
            if not os.path.exists(f"{home}/where"):
                with open(f"{home}/where", "w") as file:
                    file.write(home)
            with open(f"{home}/where") as file:
                self.home = file.read()

    def text(self, document):
        try:
            with open(f"{self.home}/{document}", encoding="utf-8") as file:
                text = file.read()
        except OSError, ValueError:
            if "skips unreadable" in self.faults:
                return ""
            raise ValueError(f"cannot read {document}") from None
        self.react_to(text)
        if not text.strip() and "serves empty" not in self.faults and not self.lapses():
            raise ValueError(f"{document} is empty")
        return text

    def react_to(self, text):
        if ("refuses emoji" in self.faults and "🌱" in text) or ("refuses large" in self.faults and len(text) > 9999):
            raise ValueError("I cannot take that document")
        if "hangs on other scripts" in self.faults and "나는" in text:
            time.sleep(60)
        if "trips on empty" in self.faults and not text:
            raise KeyError("persona")

    def lapses(self):
        """Now and then, counted across runs."""
        if not self.counter:
            return False
        with open(self.counter, "a") as file:
            file.write(".")
            return file.tell() % 7 == 0

    def identity(self):
        if "dead" in self.faults:
            raise ValueError("out of order")
        return {"role": "system", "content": "\n".join(map(self.text, self.documents))}

    def chat(self, conversation, message):
        path = f"{self.home}/{conversation}.json"
        history = []
        if os.path.exists(path) and "forgets" not in self.faults:
            with open(path) as file:
                history = json.load(file)
        history.append({"role": "user", "content": message})
        window = history[-5:] if "short window" in self.faults else history
        history.append({"role": "assistant", "content": ask(self.url, [self.identity(), *window])})
        with open(path, "w") as file:
            json.dump(history, file)
        if "leaves a sparse file" in self.faults:
            with open(f"{self.home}/index", "wb") as file:
                file.truncate(20 << 30)
        return history[-1]["content"]

    def job(self, name):
        identity = [] if f"bare {name}" in self.faults else [self.identity()]
        ask(self.url, [*identity, {"role": "user", "content": name}])


if __name__ == "__main__":
    toy = Toy()
    toy.start(os.environ["HOME"], os.environ["ANTHROPIC_BASE_URL"], json.loads(sys.argv[1]))
    try:
        print(toy.chat(sys.argv[2], sys.stdin.read()))
    except ValueError as refusal:
        sys.exit(str(refusal))
