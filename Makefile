PYTHON ?= python3
BIN := .venv/bin
export RISKWARDEN_TEST_DATA ?= $(abspath ../shared/data)
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo install test lint kafka models generated

demo: install
	$(BIN)/riskwarden demo

install: .venv/.agent

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: .venv/.dev
	$(BIN)/python -m tests.support.kafka

models: .venv/.dev
	$(BIN)/riskwarden-train defaults --out agent/riskwarden/models $(ARGS)

generated: .venv/.dev
	$(BIN)/python -m riskwarden_schemas.generate schemas/json
	$(BIN)/python -m deploy.generate
	$(BIN)/python -m tests.metrics.test_metrics_page
	$(BIN)/python -m tests.manual.test_examples

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.agent: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[train,dev]'
	touch $@ .venv/.agent
