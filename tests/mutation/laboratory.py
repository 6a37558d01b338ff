"""A private copy of the reference on a bench, which can be made into any one mutant."""

import compileall
import importlib.util
import marshal
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import CodeType

from invariants.config import Config
from invariants.engine.case import CONTROL, Case
from invariants.engine.check import Bench
from invariants.engine.tally import Tally
from tests.mutation.declared import declared, extended_config
from tests.mutation.mutants import Mutant

PACKAGE = "system_under_test"
PLAIN_FILES = "identity/plain-files"
PLAIN_CASES = 8
TIMEOUT = 5  # seconds, for mutants that hang


def copy_package(package: Path, folder: Path) -> Path:
    return shutil.copytree(package, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__", "saboteurs"))


class Benches:
    """Runs each case on the layout that it is written for. A bench is set up when it is first needed."""

    def __init__(self, configs: dict[bool, Config], stack: ExitStack) -> None:
        self.of = cache(lambda plain: stack.enter_context(Bench(configs[plain])))

    def run(self, case: Case) -> Tally:
        return self.of(case.family == PLAIN_FILES).run(case)

    def cases(self) -> list[Case]:
        """Those of a default check, and some of identity's again for the layout before the vault."""
        vault, plain = self.of(False).plan, self.of(True).plan
        losses = [case for case in plain.enumerated() if case.family == "identity/lost-document"]
        again = [Case(f"{PLAIN_FILES}: {case.name}", case.steps, case.clauses) for case in losses[:PLAIN_CASES]]
        return [*vault.generated(0), *vault.enumerated(), *again, CONTROL]


class Laboratory:
    def __init__(self, folder: Path, configs: dict[bool, Config], stack: ExitStack) -> None:
        self.bench, self._folder, self._configs = Benches(configs, stack), folder, configs
        self.pins = {f"{clause}: {path}" for clause, paths in configs[False].check.pins.items() for path in paths}
        # A declared file that is never found, or job that never calls the model, makes a check inconclusive too.
        self.pins |= {f"{clause.id}: {path}" for clause in configs[False].clauses.values() for _, path in clause.files}
        self.pins |= {f"identity.whole: job {name}" for name, job in configs[False].jobs.items() if job.calls_model}

    def traced(self, case: Case) -> tuple[Tally, list[str]]:
        """Run the reference itself. Each arc is `file from to`, with 0 for entering or leaving a function."""
        log = self._folder / "lines"
        log.write_text("")
        with self._ordered("trace"):
            return self.bench.run(case), sorted(set(log.read_text().splitlines()))

    @contextmanager
    def mutated(self, mutant: Mutant) -> Iterator[Benches]:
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
            with ExitStack() as stack:
                yield Benches(self._configs, stack)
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
        copy = copy_package(package, folder)
        shutil.copy(Path(__file__).with_name("adapter.py"), folder / "mutant_adapter.py")
        (folder / "orders").write_bytes(marshal.dumps(None))
        compileall.compile_dir(folder, quiet=1)
        environment = {"PYTHONPATH": name, "PYTHONDONTWRITEBYTECODE": "1"}
        (folder / "lines").touch()
        system = {"system": {"python": "mutant_adapter:Adapter", "timeout": TIMEOUT, "env": environment}}
        system["system"]["allow_paths"] = [f"{name}/lines"]
        unseeded = {"system": {"options": {"seed": None}}}  # so that it draws its own, as it does outside the harness
        configs = {False: declared(copy, system), True: extended_config(copy / "before-vault.toml", system, unseeded)}
        with ExitStack() as stack:
            place = Laboratory(folder, configs, stack)
            for plain in configs:
                place.bench.of(plain)  # now, so that no worker imports a mutated file and keeps it
            yield place


def _function(code: CodeType, name: str) -> CodeType:
    for part in name.split("."):
        code = next(inner for inner in code.co_consts if isinstance(inner, CodeType) and inner.co_name == part)
    return code
