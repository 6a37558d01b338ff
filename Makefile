# Every target does its own set-up, in .venv.

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Without bytecode, every start compiles the code again. A confined program cannot write its own.
unexport PYTHONDONTWRITEBYTECODE

# CI sets this to "-m coverage run".
UNDER ?=

.PHONY: check test lint falsify examples reports bench mutate soak

# Check the reference companion against every invariant.
check: .venv/installed
	$(BIN)/invariants check --reference --jobs 2

# The reference's cases and the harness's own tests.
test: .venv/installed-dev
	$(BIN)/python $(UNDER) -m pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Prove that each clause catches its saboteurs, and accuses no honest variant.
falsify: .venv/installed
	$(BIN)/python $(UNDER) -m invariants falsify --out reports/latest/falsify

# Check real third-party programs, each in an environment of its own.
examples: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 examples

# Generate the committed specification again.
reports: .venv/installed
	$(BIN)/invariants document --reference --out reports

# The last three are too slow for CI.
bench: .venv/installed-dev
	$(BIN)/python -m pytest tests/benchmarks --benchmark-columns=mean,rounds

soak: .venv/installed-dev
	$(BIN)/python -m pytest tests/soak

mutate: .venv/installed-dev
	$(PIP) --requirement tests/mutation/requirements.txt
	$(BIN)/python -m tests.mutation

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	$(BIN)/python -m compileall -q invariants system_under_test
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@
