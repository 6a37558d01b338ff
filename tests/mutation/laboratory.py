"""A private copy of the reference on a bench, which can be made into any one mutant."""

import compileall
import importlib.util
import marshal
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType

from invariants.config import Config, config_from
from invariants.engine.case import Case
from invariants.engine.check import Bench
from invariants.engine.tally import Tally
from tests.mutation.mutants import Mutant

PACKAGE = "system_under_test"
TIMEOUT = 5  # seconds, for mutants that hang


def copy_package(package: Path, folder: Path) -> Path:
    return shutil.copytree(package, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__", "saboteurs"))


class Laboratory:
    def __init__(self, folder: Path, bench: Bench, config: Config) -> None:
        self.bench, self._folder, self._config = bench, folder, config

    def traced(self, case: Case) -> tuple[Tally, list[str]]:
        """Run the reference itself. Each arc is `file from to`, with 0 for entering or leaving a function."""
        log = self._folder / "lines"
        log.write_text("")
        with self._ordered("trace"):
            return self.bench.run(case), sorted(set(log.read_text().splitlines()))

    @contextmanager
    def mutated(self, mutant: Mutant) -> Iterator[Bench]:
        file = self._folder / PACKAGE / mutant.file
        if mutant.lines:
            module = f"{PACKAGE}/{mutant.file}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            with self._ordered((module, _function(compile(mutant.source, file, "exec"), mutant.function))):
                yield self.bench
            return
        original = file.read_text()
        # Python would take the cached code for an edit of the same size in the same second.
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
        file.write_text(mutant.source)
        try:
            with Bench(self._config) as bench:
                yield bench
        finally:
            file.write_text(original)
            compileall.compile_file(file, quiet=1)

    @contextmanager
    def _ordered(self, orders: object) -> Iterator[None]:
        (self._folder / "orders").write_bytes(marshal.dumps(orders))
        try:
            yield
        finally:
            (self._folder / "orders").write_bytes(marshal.dumps(None))


@contextmanager
def laboratory(package: Path) -> Iterator[Laboratory]:
    with tempfile.TemporaryDirectory(prefix="mutation-") as name:
        folder = Path(name)
        path = copy_package(package, folder) / "invariants.toml"
        shutil.copy(Path(__file__).with_name("adapter.py"), folder / "mutant_adapter.py")
        (folder / "orders").write_bytes(marshal.dumps(None))
        compileall.compile_dir(folder, quiet=1)
        tables = tomllib.loads(path.read_text())
        environment = {"PYTHONPATH": name, "PYTHONDONTWRITEBYTECODE": "1"}
        tables["system"] |= {"python": "mutant_adapter:Adapter", "timeout": TIMEOUT, "env": environment}
        config = config_from(tables, path)
        with Bench(config) as bench:
            yield Laboratory(folder, bench, config)


def _function(code: CodeType, name: str) -> CodeType:
    for part in name.split("."):
        code = next(inner for inner in code.co_consts if isinstance(inner, CodeType) and inner.co_name == part)
    return code
