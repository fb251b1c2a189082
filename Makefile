PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

# Without its bytecode, every start of a command would compile each library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-oldest test-newest lint bench bench-long soak models services services-stop

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

install: $(UV)
	$(UV) sync --locked --all-extras
	$(BIN)/python -m streams.warm_up

# The demo needs none of the training libraries; --inexact keeps them if they are there.
demo: $(UV)
	$(UV) sync --locked --no-dev --inexact
	$(BIN)/weighpoint demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/python -m scripts.install redis-server pg_ctlcluster java mvn git ss chromium promtool docker-compose
	$(BIN)/pytest -n 3 --dist loadfile

# The main job of each part, for the two checks below. Each has an environment of its own.
CORE := tests/cli/test_commands.py tests/database tests/delivery tests/engine tests/events \
	tests/kafka/test_worker.py tests/monitor tests/reports/test_command.py \
	tests/trainers/test_serving.py tests/web/test_api.py tests/web/test_pages.py

test-oldest: $(UV)
	$(UV) venv --quiet --clear --python 3.11 .tools/oldest
	$(UV) pip install --quiet --python .tools/oldest --group dev
	$(UV) pip install --quiet --python .tools/oldest --upgrade --resolution lowest-direct -e '.[train]'
	.tools/oldest/bin/pytest -n 3 --dist loadfile $(CORE)

test-newest: $(UV)
	UV_PROJECT_ENVIRONMENT=.tools/newest $(UV) run --locked --python 3.13 --extra train \
		pytest -n 3 --dist loadfile $(CORE)

soak: install
	$(BIN)/python -m scripts.soak

models: install
	$(BIN)/python -m scripts.starters

services: install
	$(BIN)/python -m scripts.services start

services-stop:
	$(PYTHON) -m scripts.services stop

# The peer has an environment of its own, so that none of it is among the product's dependencies.
.tools/quix: | $(UV)
	$(UV) venv --quiet --python $(BIN)/python $@
	$(UV) pip install --quiet --python $@ 'quixstreams==3.28.*' numba onnxruntime

bench: install .tools/quix
	$(BIN)/python -m benchmarks $(if $(JSON),--json "$(JSON)")

bench-long: install
	$(BIN)/python -m benchmarks.long $(if $(JSON),--json "$(JSON)")
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.big_files
