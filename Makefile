PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench calibration

run: .venv/installed
	$(BIN)/texbench run configs/celiac_lopo.yaml

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(SUITES)

calibration: .venv/installed-dev
	$(BIN)/python -m benchmarks.calibration

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
