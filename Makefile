PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmarks

demo: $(VENV)/.installed
	$(BIN)/patternfold demo -o patternfold-demo --overwrite

test: $(VENV)/.dev-installed
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Without dependencies, since biclustlib would bring in R's bindings; the peers group lists what they need.
benchmarks: $(VENV)/.dev-installed
	$(BIN)/pip install --quiet --no-deps --group peers
	$(BIN)/python -m benchmarks $(ONLY)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[anndata,dask,parquet,r]" --group dev
	touch $@
