PYTHON ?= python3
SOURCE := $(shell find lookfirst mcp_server engine resolver feeds -type f ! -name '*.pyc')

.PHONY: run demo test lint bench

# Settings come from LOOKFIRST_CONFIG and other LOOKFIRST_ variables; none is needed.
run: build/venv/installed
	build/venv/bin/lookfirst serve

demo: .venv/installed
	.venv/bin/python -m tests.demo

test: .venv/installed
	.venv/bin/python -m pytest -q -n 2 --dist loadfile

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: build/venv/installed .venv/installed
	.venv/bin/python -m bench.dns --python build/venv/bin/python --chart build/speed.svg
	.venv/bin/python -m bench.recursion

# The product as users install it, compiled if there is a C compiler.
build/venv/installed: pyproject.toml setup.py $(SOURCE)
	$(PYTHON) -m venv build/venv
	rm -rf build/lib.*
	build/venv/bin/python -m pip install --quiet .
	touch $@

# For working on it: editable, and never compiled.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	touch $@
