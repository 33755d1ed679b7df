# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test coverage lint reproduce bench clean

demo: .venv/installed
	$(BIN)/cedtool discover kinds sample_data/gym/person0[1-4].bvh.gz -o out/kinds.parquet
	$(BIN)/cedtool report out/kinds.parquet -o out/kinds.html
	@echo "Open out/kinds.html to watch each kind."

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal

# Compiled code is not traced, so the small tests run once more without the compiler.
coverage: .venv/installed-dev
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -n auto
	NUMBA_DISABLE_JIT=1 $(BIN)/coverage run -m pytest -m uncompiled
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: .venv/installed
	$(BIN)/pip install --quiet --editable '.[reproduce]'
	$(BIN)/python -m reproduce --out out/reproduce $(if $(DATA),--data "$(DATA)")

bench: .venv/installed-dev
	$(BIN)/pip install --quiet --editable '.[peers]'
	$(BIN)/pip install --quiet --no-deps claspy
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY))

clean:
	rm -rf .venv out dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
