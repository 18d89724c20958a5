# `make demo` and `make test` need only Python 3.11 or later; they set up .venv themselves.

PYTHON ?= python3
BIN := .venv/bin
# Many tests wait on other programs, so two workers share a core. Past 8, memory is the limit.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(2 * os.cpu_count(), 8))')
# The tests start faultd hundreds of times, so its bytecode is worth keeping.
PYTEST := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --dist worksteal

.PHONY: demo test test-quick lint benchmark-tools clean

demo: .venv/.installed-faultd
	$(BIN)/faultd demo $(ARGS)

test: .venv/.installed-test
	$(PYTEST) -n $(WORKERS) $(ARGS)

test-quick: .venv/.installed-test
	$(PYTEST) -n logical --maxprocesses 4 --quick -q -rfE $(ARGS)

lint: .venv/.installed-test .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark-tools: .venv/.installed-benchmark

clean:
	rm -rf .venv benchmarks/out dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed-faultd: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
