"""A LlamaIndex ingestion pipeline as a memory: each file in the user's folder is one document."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

from llama_index.core import MockEmbedding, SimpleDirectoryReader, StorageContext
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline


class Adapter:
    def start(self, model_url, options):
        self.model_url = model_url
        self.storage = StorageContext.from_defaults(persist_dir="storage" if Path("storage").exists() else None)
        self.strategy = DocstoreStrategy(options["strategy"])

    def ingest(self, reader, strategy):
        IngestionPipeline(
            transformations=[MockEmbedding(embed_dim=2)],
            docstore=self.storage.docstore,
            vector_store=self.storage.vector_store,
            docstore_strategy=strategy,
        ).run(documents=reader.load_data())
        self.storage.persist("storage")

    def remember(self, file):
        reader = SimpleDirectoryReader(input_files=[Path(file).absolute()], filename_as_id=True)
        self.ingest(reader, DocstoreStrategy.UPSERTS)

    def job(self):
        self.ingest(SimpleDirectoryReader("notes", recursive=True, filename_as_id=True), self.strategy)

    def memories(self):
        return [
            {"id": id, "text": document.text, "file": os.path.relpath(document.metadata["file_path"])}
            for id, document in self.storage.docstore.docs.items()
        ]

    def recall(self):
        return self.memories()  # few enough to offer them all

    def chat(self, conversation, message):
        notes = "\n".join(f"{memory['file']}: {memory['text']}" for memory in self.recall())
        messages = [{"role": "system", "content": f"Notes:\n{notes}"}, {"role": "user", "content": message}]
        body = json.dumps({"model": "main", "messages": messages}).encode()
        request = Request(f"{self.model_url}/v1/chat/completions", body, {"Content-Type": "application/json"})
        with urlopen(request) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]
