# `make demo` and `make test` need only Python 3.11 or later; they set up .venv themselves.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark-tools clean

demo: .venv/.installed-faultd
	$(BIN)/faultd demo $(ARGS)

test: .venv/.installed-test
	$(BIN)/pytest $(ARGS)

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
