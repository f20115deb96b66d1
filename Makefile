# Every target sets up what it needs, given Python 3.11 or later, make and a C++17 compiler.
# ARGS goes to the tool: make test ARGS="-k parquet", make bench ARGS="--bench Planning".

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

CYTHON_SOURCES := $(shell find src -name '*.pyx' -o -name '*.pxi' -o -name '*.pxd')
HEADERS := $(shell find src -name '*.h')
CYTHON_TESTS := tests/syntax tests/schema tests/compiled tests/expr tests/parquet tests/test_tree.py \
	tests/sources/text tests/sinks/test_round_trips.py
# Modules are compiled when first imported, since most of those installed never are.
unexport PYTHONDONTWRITEBYTECODE
PIP_INSTALL := $(BIN)/python -m pip install --no-compile --quiet --disable-pip-version-check
PRINT_EXTRA := import sys, tomllib; project = tomllib.load(sys.stdin.buffer)["project"]; \
	print(*project["optional-dependencies"][sys.argv[1]], sep="\n")
INSTALLED := build/installed.stamp
CHECKED := build/checked
SQLGLOT := $(shell grep -o 'sqlglot>=[^"]*' pyproject.toml)

.PHONY: help demo test test-thorough test-engines test-checked test-sqlglot test-dbt test-install conformance lint format bench plot clean
.DELETE_ON_ERROR:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "%-15s%s\n", $$1, $$2 }'

demo: $(INSTALLED) ## Plan and run a query over a 10,240-column Parquet file
	@$(BIN)/python examples/demo.py

test: $(INSTALLED) $(VENV)/test.txt ## Run the tests, but for the long sweeps
	$(BIN)/python -m pytest -q -n 2 -m "not thorough and not engines" $(ARGS)

test-thorough: $(INSTALLED) $(VENV)/test.txt $(VENV)/engines.txt ## Run the long sweeps, then test-checked
	$(BIN)/python -m pytest -q -n 2 -m thorough $(ARGS)
	@$(MAKE) --no-print-directory test-checked

# Tests that lack their engine are skipped, unless DFSCHEMA_NEEDS_ENGINES is set.
test-engines: $(INSTALLED) $(VENV)/test.txt $(VENV)/engines.txt ## Compare with PostgreSQL, MySQL, SQLite, Spark and DuckDB
	$(BIN)/python -m pytest -q -n 2 -m engines $(ARGS)

# The build is a whole copy of the package, which shadows the editable one. Its extensions are
# kept between runs, and its Python files are copied afresh.
test-checked: $(INSTALLED) $(VENV)/test.txt ## Test the Cython modules with bounds checks on
	@mkdir -p $(CHECKED)/lib && find $(CHECKED)/lib -name '*.py' -delete
	DFSCHEMA_BOUNDSCHECK=1 $(BIN)/python setup.py --quiet build \
		--build-base $(CHECKED) --build-lib $(CHECKED)/lib
	PYTHONPATH=$(CURDIR)/$(CHECKED)/lib $(BIN)/python -m pytest -q -n 2 $(CYTHON_TESTS)

# Each version goes in a folder of its own, which shadows the one in the virtual environment.
test-sqlglot: $(INSTALLED) $(VENV)/test.txt ## Test the dialects with the oldest and newest sqlglot
	rm -rf build/sqlglot
	$(PIP_INSTALL) --target build/sqlglot/oldest "$(subst >=,==,$(SQLGLOT))"
	$(PIP_INSTALL) --target build/sqlglot/newest "$(SQLGLOT)"
	for end in oldest newest; do \
		PYTHONPATH=$(CURDIR)/build/sqlglot/$$end $(BIN)/python -m pytest -q -n 2 \
			tests/sql/test_dialects.py tests/checking/test_dumps.py $(ARGS) || exit; \
	done

test-dbt: $(INSTALLED) $(VENV)/test.txt ## Check a project that dbt compiles
	$(PYTHON) -m venv build/dbt
	build/dbt/bin/pip install --no-compile --quiet --disable-pip-version-check "dbt-core<1.11" dbt-duckdb
	DBT=$(CURDIR)/build/dbt/bin/dbt $(BIN)/python -m pytest -q tests/checking -k dbt_compiled

test-install: ## Install from a wheel, and with the newest Python from git, and run a wide job
	PYTHON=$(PYTHON) tests/install.sh

# The folder's name says which data its queries read, unless SUITE does: tpch or tpcds.
conformance: SUITE ?= $(notdir $(abspath $(QUERIES)))
conformance: $(INSTALLED) $(VENV)/test.txt ## Compare the TPC queries in QUERIES=folder with DuckDB
	$(if $(QUERIES),,$(error Name a folder of .sql files: make conformance QUERIES=path/to/tpch))
	$(BIN)/python -m tests.conformance.run $(SUITE) $(QUERIES) $(ARGS)

# cython-lint looks for pycodestyle on the PATH.
lint: $(INSTALLED) $(VENV)/lint.txt ## Check style, types, import layers and cycles
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python tests/import_cycles.py src/dfschema

format: $(VENV)/lint.txt ## Sort imports and format the code
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

bench: $(INSTALLED) $(VENV)/bench.txt ## Run the asv suite; results go to .asv/
	$(BIN)/asv machine --yes > /dev/null
	ASV_PYTHONPATH=$(CURDIR) $(BIN)/asv run --python=same --show-stderr \
		--set-commit-hash $$(git rev-parse HEAD) $(ARGS)

plot: $(INSTALLED) $(VENV)/bench.txt ## Time planning and the grid of jobs; draw the pictures in docs/
	$(BIN)/python -m benchmarks.planning $(ARGS)
	$(BIN)/python -m benchmarks.grid --plot docs/grid.png

clean: ## Remove what was built, but not the virtual environment
	rm -rf build dist .asv .data src/*.egg-info
	find src -name '*.so' -delete

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "dfschema needs Python 3.11 or later: try make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# Cython does not notice a change of compiler directives, so its old output goes first.
$(INSTALLED): $(VENV)/pyvenv.cfg pyproject.toml setup.py $(CYTHON_SOURCES) $(HEADERS)
	@rm -rf build/cython build/cython-checked $(CHECKED)
	$(PIP_INSTALL) --editable .
	@mkdir -p $(@D) && touch $@

# One extra's requirements. Installing ".[extra]" would compile the extensions again each time.
$(VENV)/%.txt: pyproject.toml $(VENV)/pyvenv.cfg
	@$(BIN)/python -c '$(PRINT_EXTRA)' $* < pyproject.toml > $@
	$(PIP_INSTALL) --requirement $@
