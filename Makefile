PYTHON ?= python3
BIN := .venv/bin
SIZE ?= quick
LOWEST := .venv/lowest
TESTS ?= --numprocesses 2

.PHONY: demo test test-slow lint test-wheel test-lowest benchmarks reference

demo: .venv/installed
	$(BIN)/workbench --workspace demo-workspace demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds a wheel, installs it outside the checkout, and uses its demo in Chromium.
test-wheel: .venv/installed-dev
	clean=$$(mktemp -d) && trap 'rm -rf "$$clean"' EXIT && \
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$clean" . && \
	$(PYTHON) -m venv "$$clean/env" && \
	"$$clean/env/bin/pip" install --quiet --no-compile "$$clean"/*.whl && \
	INSTALLED_WORKBENCH="$$clean/env/bin/workbench" $(BIN)/pytest tests/browser/test_launching.py -k demo

# Runs the tests with each dependency at its lower bound. PYTHON must be 3.11 or 3.12, for which
# those versions have wheels. Old libraries use each other's deprecated parts, which is no failure.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	sed -nE '/^dependencies/,/^dask/ s/[^"#]*"([a-z0-9-]+)[^>]*>=([0-9.]+).*/\1==\2/p' pyproject.toml \
	    > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/bounds.txt --editable ".[dev]"
	$(LOWEST)/bin/pytest -W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning $(TESTS)

benchmarks: .venv/installed-dev .venv/installed-benchmarks
	$(BIN)/python -m benchmarks $(SIZE)

reference: .venv/installed-dev
	$(BIN)/python docs/make_reference.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed
