# `make example` and `make test` set up all that they need, in .venv and .tools.
PYTHON ?= python3
INSTALL = .venv/bin/pip install --quiet --constraint constraints.txt
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.tools/bin

.PHONY: example test lint benchmark programs constraints

example: .venv/installed
	.venv/bin/layersweep run service/layersweep/data/breast-cancer.csv --target diagnosis

test: lint programs
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet

lint: .venv/installed-dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/lint-imports --no-logo
	.venv/bin/mypy

# PARTS chooses among the benchmarks, and DATA names a folder of CSV files: docs/performance.md.
benchmark: .venv/installed-dev .venv/installed-peers
	.venv/bin/python -m benchmarks $(PARTS) $(if $(DATA),--data $(DATA))

programs:
	scripts/install-programs

# Pin today's newest versions.
constraints:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable ".[dev]"
	.venv-newest/bin/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[$*]"
	touch $@
