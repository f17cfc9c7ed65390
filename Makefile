PYTHON ?= python3
BIN := .venv/bin
SIZE ?= quick

.PHONY: demo test lint test-wheel benchmarks

demo: .venv/installed
	$(BIN)/workbench --workspace demo-workspace demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2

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

benchmarks: .venv/installed-dev .venv/installed-benchmarks
	$(BIN)/python -m benchmarks $(SIZE)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed
