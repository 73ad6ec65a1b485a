PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo demo-recordings label-demo test test-real lint

demo: $(VENV)/.installed
	$(BIN)/python -m harrec.main --flagfile=flags/demo.flags --overwrite
	@echo "The harrec command is in $(BIN): first run  source $(BIN)/activate"

demo-recordings: $(VENV)/.installed
	$(BIN)/python -m harrec.main --flagfile=flags/demo_recordings.flags --overwrite

label-demo: $(VENV)/.installed
	$(BIN)/python -m harrec.main label runs/label-demo --dataset=demo_recordings

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/real

# Needs HARREC_TEST_ASSETS: see docs/development.md.
test-real: $(VENV)/.installed-dev
	@test -d "$(HARREC_TEST_ASSETS)" || { echo "Set HARREC_TEST_ASSETS to the folder of real weights and videos."; exit 1; }
	$(BIN)/pytest -q -n 2 tests/real

lint: $(VENV)/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	node_modules/.bin/biome ci --error-on-warnings

node_modules/.installed: package.json
	npm install --silent --no-audit --no-fund --no-package-lock
	touch $@

$(VENV)/.installed: requirements.txt setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
