PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint tools

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	@# Unlike pip, this compiles on every core. A few packages ship files that do not compile and are never imported.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib || true
	touch $@

run: install
	$(BIN)/noc-app --open $(ARGS)

tools: install
	sh tests/install-tools.sh

test: tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
