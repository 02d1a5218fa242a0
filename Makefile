PYTHON ?= python3
BIN := .venv/bin
SOURCE_DIRS := app serving evaluation consumers producers state eventlog

# The editable install links each source file, so it is redone when the set of files changes.
FILE_SET := $(shell find $(SOURCE_DIRS) -type f -not -path '*/__pycache__/*' | sort | cksum | tr ' ' -)
INSTALLED := .venv/installed-$(FILE_SET)

.PHONY: install demo test lint

install: $(INSTALLED)

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/python
	rm -f .venv/installed-*
	$(BIN)/python -m pip install --quiet -e '.[dev]' --config-settings editable_mode=strict
	touch $@

demo: install
	$(BIN)/antrail demo

# Compiling first keeps it out of the tests' time limits.
test: install
	$(BIN)/python -c 'from antrail import Recommender; Recommender()'
	$(BIN)/pytest $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p antrail
	$(BIN)/lint-imports

include $(wildcard make/*.mk)
