PYTHON ?= python3
BIN := .venv/bin
# Unlike pip, this compiles on every core, and leaves out large folders that are never imported. A few files elsewhere
# do not compile, and are never imported either.
UNUSED := /tests/|/transformers/models/(?!__init__|auto|siglip|gemma/)|/ray/(rllib|serve|tune|llm)/|/onnx/backend/
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '$(UNUSED)' .venv/lib || true

.PHONY: install run test lint tools

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	@# PyTorch comes last, so that the rest compiles while its gigabytes are unpacked.
	grep -v '^torch==' requirements.txt > .venv/without-torch.txt
	$(BIN)/pip install --no-compile --no-deps --requirement .venv/without-torch.txt
	($(COMPILE)) & $(BIN)/pip install --no-compile --requirement requirements.txt && wait
	$(BIN)/pip install --no-deps --no-build-isolation --editable .
	$(COMPILE)
	touch $@

run: install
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
