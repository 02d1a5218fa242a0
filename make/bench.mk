BENCH_PYTHON := .venv-bench/bin/python
BENCH_INSTALLED := .venv-bench/installed-$(FILE_SET)

# Every speed benchmark in benchmarks/. `make bench BENCHMARKS=learning` runs only that one.
RUNNABLE = $(basename $(notdir $(shell grep -l '^if __name__ == "__main__"' benchmarks/*.py)))
BENCHMARKS ?= $(filter-out accuracy starting_weights,$(RUNNABLE))

.PHONY: bench accuracy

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
