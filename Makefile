PYTHON ?= python3
# What the tests' environment installs. Add test-torch to compare with PyTorch, and test-browser for the pages.
EXTRAS ?= test
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := .venv-demo/$(BIN)
TEST := .venv-test/$(BIN)
LOWEST := .venv-lowest/$(BIN)
# Those that lean most on other libraries.
LOWEST_TESTS ?= tests/io tests/data tests/preprocessing tests/serialization tests/estimators tests/prediction tests/report \
	tests/cli tests/engines/test_parity.py tests/pipeline/test_new_rows_of_each_kind.py tests/test_privacy.py \
	tests/training/tabular/test_target_encoding.py tests/test_notebook.py

.PHONY: demo test test-lowest lint python-version

demo: .venv-demo/installed
	$(DEMO)/glassnet train examples/penguins.csv --target species --out penguins.glassnet
	$(DEMO)/glassnet predict penguins.glassnet examples/new-rows.csv

test: .venv-test/installed-$(EXTRAS)
	$(TEST)/python -m pytest -q

# Old releases call what newer ones beside them have deprecated.
test-lowest: .venv-lowest/installed
	$(LOWEST)/python -m pytest -q -W ignore::DeprecationWarning $(LOWEST_TESTS)

lint: .venv-test/installed-lint
	$(TEST)/ruff check .
	$(TEST)/ruff format --check .
	$(TEST)/mypy
	$(TEST)/lint-imports

# Before any environment is made, since a later try with another Python would keep this one's.
python-version:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "glassnet needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'

.venv-demo/installed: pyproject.toml | python-version
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/python -m pip install --quiet --editable .
	touch $@

.venv-test/installed-%: pyproject.toml | python-version
	$(PYTHON) -m venv .venv-test
	$(TEST)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv-lowest/installed: pyproject.toml | python-version
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) .ci/lowest.py > .venv-lowest/constraints.txt
	$(LOWEST)/python -m pip install --quiet --constraint .venv-lowest/constraints.txt --editable ".[test]"
	touch $@
