WHERE := -c 'import sys; print(sys.executable)'
# Only 3.14 runs `neighbours`. Failing that, leave this folder, where version managers insist on 3.14.
PYTHON ?= $(shell python3.14 $(WHERE) 2>/dev/null || (cd / && python3 $(WHERE)))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check --constraint constraints.txt

.PHONY: demo install test lint benchmarks

demo: install
	$(BIN)/likemind demo

install: .venv/has-neighbours

test: .venv/has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

.venv/pyvenv.cfg: .python-version
	"$(PYTHON)" -m venv --clear .venv

.venv/has-%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) --editable '.[$*]'
	touch $@
