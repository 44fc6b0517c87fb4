PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test sweep lint install

demo: install
	@$(BIN)/vaultpipe demo
	@echo "Until you install it, the command is $(BIN)/vaultpipe."

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

sweep: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal -m sweep

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: .venv/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.installed
