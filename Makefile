PYTHON ?= python3
BIN := .venv/bin
# The release that the tests were written with. Make it a range to try another.
TORCH ?= torch==2.13.0

.PHONY: run test test-deep bench accuracy calibration

run: .venv/installed
	$(BIN)/texbench run configs/celiac_lopo.yaml

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-deep: .venv/installed-deep
	$(BIN)/pytest tests/deep

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(SUITES)

accuracy: .venv/installed-deep
	$(BIN)/python -m benchmarks.accuracy $(SETS)

calibration: .venv/installed-dev
	$(BIN)/python -m benchmarks.calibration $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

# Compiling all of PyTorch and Transformers would take longer than the tests do.
.venv/installed-deep: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --no-compile '$(TORCH)' --editable '.[deep]'
	touch $@

.venv/installed-bench: .venv/installed-deep
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	touch $@
