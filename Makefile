PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[test]"
	touch $@

demo: install
	$(BIN)/stereoroto run tests/clips/twins/left.mp4 tests/clips/twins/right.mp4 -o build/demo/store
	$(BIN)/stereoroto export build/demo/store --format preview -o build/demo

test: install
	$(BIN)/pytest

# mypy and import-linter want the package as one folder, so they are shown links to its parts.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/stereoroto
	ln -sf $(addprefix $(CURDIR)/,core tasks flows $(wildcard stereoroto/*.py)) build/types/stereoroto/
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p stereoroto
	cd build/types && ../../$(BIN)/lint-imports --config ../../pyproject.toml
