PYTHON ?= python3
# What the tests' environment installs. Add test-torch to compare with PyTorch, and test-browser for the pages.
EXTRAS ?= test
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := .venv-demo/$(BIN)
TEST := .venv-test/$(BIN)

.PHONY: demo test lint

demo: .venv-demo/installed
	$(DEMO)/glassnet train examples/penguins.csv --target species --out penguins.glassnet
	$(DEMO)/glassnet predict penguins.glassnet examples/new-rows.csv

test: .venv-test/installed-$(EXTRAS)
	$(TEST)/python -m pytest -q

lint: .venv-test/installed-lint
	$(TEST)/ruff check .
	$(TEST)/ruff format --check .
	$(TEST)/mypy
	$(TEST)/lint-imports

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/python -m pip install --quiet --editable .
	touch $@

.venv-test/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv-test
	$(TEST)/python -m pip install --quiet --editable ".[$*]"
	touch $@
