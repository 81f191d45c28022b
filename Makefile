PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint tools

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

run: install
	$(BIN)/noc-app --open $(ARGS)

tools: install
	sh tests/install-tools.sh

test: tools
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
