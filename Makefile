PYTHON ?= python3
BIN := .venv/bin
SOURCE_DIRS := app serving evaluation consumers producers state eventlog

# The editable install links each source file, so it is redone when the set of files changes.
FILE_SET := $(shell find $(SOURCE_DIRS) -type f -not -path '*/__pycache__/*' | sort | cksum | tr ' ' -)
INSTALLED := .venv/installed-$(FILE_SET)

.PHONY: install demo test lint broker broker-stop chaos bench accuracy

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
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p antrail
	$(BIN)/lint-imports

broker: install
	@$(BIN)/python -m deploy.broker.local start

broker-stop: install
	@$(BIN)/python -m deploy.broker.local stop

chaos: install
	$(BIN)/python -m tests.faults.chaos $(CHAOS)

BENCH_PYTHON := .venv-bench/bin/python
BENCH_INSTALLED := .venv-bench/installed-$(FILE_SET)

# Every speed benchmark in benchmarks/. `make bench BENCHMARKS=learning` runs only that one.
RUNNABLE = $(basename $(notdir $(shell grep -l '^if __name__ == "__main__"' benchmarks/*.py)))
BENCHMARKS ?= $(filter-out accuracy starting_weights,$(RUNNABLE))

$(BENCH_PYTHON):
	$(PYTHON) -m venv .venv-bench

$(BENCH_INSTALLED): pyproject.toml | $(BENCH_PYTHON)
	rm -f .venv-bench/installed-*
	$(BENCH_PYTHON) -m pip install --quiet -e '.[bench]' --config-settings editable_mode=strict >&2
	touch $@

bench: $(BENCH_INSTALLED)
	@failed=; for name in $(BENCHMARKS); do \
		printf '\n# %s\n\n' $$name; \
		$(BENCH_PYTHON) -m benchmarks.$$name $(ARGS) || failed="$$failed $$name"; \
	done; \
	test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

accuracy: $(BENCH_INSTALLED)
	@$(BENCH_PYTHON) -m benchmarks.accuracy $(ARGS)
