PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test test-slow lint pin bench gpu-check

demo: .venv/.installed
	$(BIN)/python -m flarebench.train -m experiment=demo out=multirun/demo
	$(BIN)/python -m flarebench.report multirun/demo

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/python -m pytest -m "not slow" -n 2 --dist loadfile

test-slow: .venv/.installed-dev
	$(BIN)/python -m pytest -m slow -s

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pin: .venv/.installed
	$(BIN)/python -m flarebench.runs.sources > flarebench/runs/released.txt

bench: .venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

gpu-check: .venv/.installed-dev
	$(BIN)/python -c "import torch; assert torch.cuda.is_available(), 'torch sees no GPU'"
	$(BIN)/python -m pytest -m cuda
	$(BIN)/python -m benchmarks --only epoch $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed
