PYTHON ?= python3
VENV ?= .venv
SEEDS ?= 1000
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: help demo test lint simulate bench

help:
	@echo "make demo      tour example orders on a scratch database"
	@echo "make test      run the linters and every test that this machine can"
	@echo "make lint      run the linters alone"
	@echo "make simulate  run the seeded simulation; SEEDS=N says how many"
	@echo "make bench     measure speed and memory"

demo: $(VENV)/.installed
	$(BIN)/settlement demo

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

simulate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation --seeds $(SEEDS)

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks

# pip comes last, so a half-made environment is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
