PYTHON := $(shell command -v python3)
BIN := $(CURDIR)/.venv/bin
UV := .tools/bin/uv
export PATH := $(BIN):$(PATH)

.PHONY: demo test handout lint env lessons pins

demo: env
	$(BIN)/python scripts/demo.py build/demo

test: env
	$(BIN)/pytest --nbval -n 2 --dist loadfile

handout: env
	$(BIN)/python scripts/handout.py dist

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Run the references again (ONLY=02-mlp-scratch for one), and make lessons/ from them.
lessons: env
	$(BIN)/python scripts/build_lessons.py $(ONLY)

env: .venv/installed
	@$(BIN)/python scripts/preflight.py

pins: $(UV)
	$(UV) pip compile --quiet --python-version 3.11 --universal --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements.txt

.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.11 .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode -r requirements.txt -e .
	touch $@

# --target needs neither the venv module nor the right to change the system's Python.
$(UV):
	$(PYTHON) -m pip install --quiet --target .tools uv==0.14.0
