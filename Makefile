PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
# pip compiles nothing here, so without bytecode every process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(VENV)/.for-demo  ## Score the example with the local judge.
	$(BIN)/rageval score examples/support_desk.jsonl

test: $(VENV)/.for-tests
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry packages

$(VENV)/.for-demo: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet --no-compile -c $(CONSTRAINTS) -e ".[cpu]"
	touch $@

$(VENV)/.for-tests: $(VENV)/.for-demo
	$(BIN)/pip install --quiet --no-compile -c $(CONSTRAINTS) -e ".[all]" --group dev
	touch $@
