PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: setup demo demo-matched demo-pairs test test-lowest test-newest lint docs bench sweep

setup: .venv/.dev

# The demos install only what they use.
.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.sae .venv/.dev: .venv/.%: .venv/.base
	$(INSTALL) '.[$*]'
	touch $@

demo: .venv/.base
	$(BIN)/steergauge run recovery-demo --out runs/recovery-demo

demo-matched: .venv/.sae
	$(BIN)/steergauge run matched-demo --out runs/matched-demo

demo-pairs: .venv/.base
	$(BIN)/steergauge run pairs-demo --out runs/pairs-demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# TESTS may name some of them.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) scripts/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/constraints.txt --editable '.[lora,quant,ray,sae]' hypothesis playwright pytest
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest --ignore tests/judges/test_real_server.py $(TESTS)

# The sae extra holds transformers back, so an install without it gets a later one than make test does.
test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable '.[lora,view]' hypothesis playwright pytest
	OMP_NUM_THREADS=1 .venv-newest/bin/pytest $(or $(TESTS),tests/engine)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Then open site/index.html. A broken link or anchor fails it.
docs: setup
	$(BIN)/mkdocs build --strict

sweep: setup
	nice $(BIN)/python tests/sweep.py runs/sweep.json

bench: setup
	$(BIN)/python -m benchmarks
