PYTHON ?= python3.15
# Great Expectations has no release for Python 3.15.
TOOLS_PYTHON ?= python3.14
BIN := .venv/bin

.PHONY: demo test lint everything

demo: .venv/.installed
	head -n 5 examples/customers.csv
	$(BIN)/regrain clean examples/customers.csv --output .venv/customers.csv
	head -n 5 .venv/customers.csv

test: .venv/.installed-test
	$(BIN)/pytest

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# What `make test` skips tests for when it is absent: Spark, and the validators that rules go to.
everything: .venv/.installed-test .venv/.installed-spark .venv/tools/.installed

.venv/.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# One stamp for each extra of pyproject.toml.
.venv/.installed-%: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# The validators pin libraries that regrain needs newer, so they get an environment of their own.
.venv/tools/.installed: tests/tools-requirements.txt | .venv/.installed
	$(TOOLS_PYTHON) -m venv .venv/tools
	.venv/tools/bin/pip install --quiet --requirement $<
	touch $@
