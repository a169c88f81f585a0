PYTHON ?= python3
VENV ?= .venv
SEEDS ?= 1000
MONTHS ?= 1000
MINUTES ?= 60
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

# Tests start hundreds of processes, and without bytecode each compiles the whole source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-fast lint simulate bench soak translations constraints

help:
	@echo "make demo         tour example orders on a scratch database"
	@echo "make test         run the linters and every test that this machine can"
	@echo "make test-fast    run the tests that need no service"
	@echo "make lint         run the linters alone"
	@echo "make simulate     run seeded crashes and whole months; SEEDS=N and MONTHS=N say how many"
	@echo "make bench        measure speed and memory"
	@echo "make soak         run one server under a steady load; MINUTES=N says how long"
	@echo "make translations bring the Korean catalogue up to date with the code"
	@echo "make constraints  pin the newest versions for the image and CI"

demo: $(VENV)/.installed
	$(BIN)/settlement demo

# Three workers for two cores, since many tests wait. Left in their order, the long drills do not come last.
test: lint
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test-fast: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 -m fast

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

simulate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation --seeds $(SEEDS)
	$(BIN)/python -m tests.simulation.months --seeds $(MONTHS)

bench: $(VENV)/.installed
	$(BIN)/python -m benchmarks

soak: $(VENV)/.installed
	$(BIN)/python -m benchmarks.soak --minutes $(MINUTES)

translations: $(VENV)/.installed-dev
	$(BIN)/python -m tests.translations

constraints:
	$(PYTHON) -m venv --clear build/pinning
	build/pinning/bin/pip install --quiet --editable '.[dev]'
	build/pinning/bin/pip freeze --exclude-editable > constraints.txt

# pip comes last, so a half-made environment is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
