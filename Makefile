BIN := .venv/bin
# Once there is an environment, its Python need not be named again.
PYTHON ?= $(if $(realpath $(BIN)/python),$(BIN)/python,python3)

.PHONY: install run test lint tools

install: .venv/installed

.venv/serving: install.py pyproject.toml requirements.txt
	$(PYTHON) install.py
	@touch $@

.venv/installed: install.py pyproject.toml requirements.txt requirements-dev.txt
	$(PYTHON) install.py --dev
	@touch $@ .venv/serving

run: .venv/serving
	$(BIN)/noc-app --open $(ARGS)

tools: install
	sh tests/install-tools.sh

# In the order of their names, the slow browser tests start first and neither core idles at the end.
test: tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
