BIN := $(CURDIR)/.venv/bin
UV := .tools/bin/uv
# The first that has pip. An active environment may have none.
PYTHON3 := $(shell IFS=:; for folder in $$PATH; do \
	"$$folder/python3" -m pip --version >/dev/null 2>&1 && echo "$$folder/python3" && break; done)
export PATH := $(BIN):$(PATH)
# Containers often set this. The tests start hundreds of processes, and each would compile afresh.
unexport PYTHONDONTWRITEBYTECODE

# The newest Python that the course runs on: on the PATH, or pyenv's, or uv's. With none, uv
# fetches the first. To choose, `make env PYTHON=3.12`.
PYTHONS := 3.14 3.13 3.12 3.11
PYTHON ?= $(shell for v in $(PYTHONS); do \
	for bin in $${PYENV_ROOT:-~/.pyenv}/versions/$$v.*/bin; do PATH=$$PATH:$$bin; done; \
	$(UV) python find --system --no-project $$v 2>/dev/null && exit; done; echo $(firstword $(PYTHONS)))

.PHONY: demo test test-slow test-all handout lint env lessons pins

demo: env
	PYTHONPATH=benchmarks $(BIN)/python scripts/demo.py build/demo

TEST_FOLDERS := $(filter-out tests/portable,$(sort $(patsubst %/,%,$(dir $(wildcard tests/*/test_*.py)))))
PYTEST := $(BIN)/pytest --nbval -n 2 --dist loadfile --no-loadscope-reorder

# Lesson 02's solution notebook, and every test that is not marked slow. Needs no browser.
test: env
	$(PYTEST) -m "not slow" tests solutions/02-mlp-scratch

# The slow tests, and every solution notebook. tests/platforms has the longest files. It goes
# first, so that the two workers end together.
test-slow: env
	$(PYTEST) -k "slow or ipynb" \
		tests/platforms $(filter-out tests/platforms,$(TEST_FOLDERS)) tests/test_*.py solutions

test-all: test test-slow

# With WHEEL_URL=https://..., the lessons fetch the handout's wheel from there on Colab.
handout: env
	$(BIN)/python scripts/handout.py dist --wheel-url "$$WHEEL_URL"

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Run the solution notebooks again (ONLY=02-mlp-scratch for one), and make lessons/ from them.
lessons: env
	$(BIN)/python scripts/build_lessons.py $(ONLY)

env: .venv/installed
	@$(BIN)/python scripts/preflight.py

HANDOUT := mlp_lib/classroom/handout/files
COMPILE := $(UV) pip compile --quiet --python-version 3.11 --universal --no-header --no-annotate \
	pyproject.toml --constraints scripts/pins/constraints.txt
pins: $(UV)
	$(COMPILE) --group dev --output-file requirements.txt
	$(COMPILE) --constraints requirements.txt --output-file $(HANDOUT)/constraints.txt
	$(COMPILE) --overrides scripts/pins/start-overrides.txt \
		--output-file $(HANDOUT)/setup/requirements.txt

.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python "$(PYTHON)" .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --no-deps \
		-r requirements.txt mxnet==1.9.1 -e .
	touch $@

# --target needs neither the venv module nor the right to change the system's Python.
$(UV):
	@[ -n "$(PYTHON3)" ] || { echo "No python3 here has pip. Run: sudo apt-get install python3-pip"; exit 1; }
	"$(PYTHON3)" -m pip install --quiet --target .tools uv==0.14.0
