ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS = Scripts
else
PYTHON ?= python3
SCRIPTS = bin
endif
BIN = .venv/$(SCRIPTS)

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/isbl run digits

test: .venv/installed-dev
	$(BIN)/pytest -q

# On the oldest release of each dependency that pyproject.toml allows.
# The golden fits are left out: they tie the reference results to current libraries.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[test]'
	.venv-lowest/$(SCRIPTS)/pytest -q --ignore tests/test_golden.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
