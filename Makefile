PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The version that the tests were last run with. Users of the library may have any newer one.
TORCH ?= torch==2.13.0

.PHONY: demo test

demo: $(VENV)/.local
	$(BIN)/thinkworth run demo --model HuggingFaceTB/SmolLM2-360M-Instruct --mode both \
		--max-tokens 160 --temperature 0 --concurrency 48 --out runs/demo
	$(BIN)/thinkworth report runs/demo --html runs/demo.html >/dev/null 2>&1
	@echo "Charts and every reply: runs/demo.html"

test: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.local: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[local]"
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[local,ray,dev]"
	touch $@ $(VENV)/.local
