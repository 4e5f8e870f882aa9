PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
# pip compiles nothing here, so without bytecode every process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-servers lint

demo: $(VENV)/.for-demo  ## Score the example with the local judge.
	$(BIN)/rageval score examples/support_desk.jsonl

test: $(VENV)/.for-tests
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: $(VENV)/.for-tests  ## The report again in Firefox, and the longest example.
	$(BIN)/pytest -n 2 -m slow

test-servers: $(VENV)/.for-tests .venv-servers/.ready  ## Against a real Phoenix and MLflow.
	$(BIN)/pytest -m servers tests/connectors

.venv-servers/.ready: constraints-servers.txt
	$(PYTHON) -m venv .venv-servers
	.venv-servers/bin/pip install --quiet -c $< arize-phoenix mlflow
	touch $@

lint: $(VENV)/.for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry packages
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings

$(VENV)/.for-demo: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile -c $(CONSTRAINTS) -e ".[cpu]"
	touch $@

$(VENV)/.for-tests: $(VENV)/.for-demo
	$(BIN)/pip install --quiet --no-compile -c $(CONSTRAINTS) -e ".[all]" --group dev
	touch $@
