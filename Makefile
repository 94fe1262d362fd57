BIN := .venv/bin
UV := .bootstrap/bin/uv
# Notebooks find their kernel, and nbgrader its commands, through PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: setup demo test lint unit notebooks book wheel benchmarks lock

setup: .venv/installed

# uv runs on any python3, and finds or fetches the Python 3.14 that the course needs.
$(UV):
	python3 -m venv .bootstrap
	.bootstrap/bin/python -m pip install --quiet uv

.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode -r requirements.txt -e .
	touch $@

demo: book
	$(BIN)/python tests/sample_class.py _build/demo

test: lint unit notebooks

# The tests run two at a time, and linear algebra's own threads would fight them for the cores.
unit notebooks: export OMP_NUM_THREADS := 1

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

book: setup
	$(BIN)/course book

# This also builds the book, with warnings as errors, and reads it in Chromium.
unit: setup
	$(BIN)/pytest -n 2 --dist loadgroup

notebooks: setup
	$(BIN)/pytest -n 2 --dist loadscope --nbval --nbval-current-env \
		--nbval-sanitize-with tests/nbval.cfg chapters solutions

wheel: | $(UV)
	$(UV) build --quiet --wheel --out-dir dist

benchmarks: setup
	$(BIN)/python -m benchmarks

lock: | $(UV)
	$(UV) pip compile --quiet --universal --all-extras --python-version 3.14 --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.txt
