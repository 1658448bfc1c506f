PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo lint test test-long bench docs lock programs

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/pancancer demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two test processes with one thread each are quicker than one with two.
test: lint programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10

test-long: install programs
	OMP_NUM_THREADS=1 $(BIN)/pytest -m long --durations 10

bench: install
	$(BIN)/python -m benchmarks $(CASES)

docs: install
	$(BIN)/python -m pancancer_assets.reference

# The tests drive a real browser and real servers. Those whose program is absent are skipped, except in CI.
programs:
	@if command -v chromium >/dev/null && command -v redis-server >/dev/null \
	    && { command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } >/dev/null 2>&1; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium redis-server postgresql; \
	else echo "Install Chromium, Redis and PostgreSQL to run every test."; fi

# torch's own requirements differ between its CPU and CUDA builds, so pip is left to add those for CUDA.
lock: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
	    --no-header --no-annotate --output-file requirements.lock >/dev/null
	grep -Ev '^(nvidia-|cuda-|triton)' requirements.lock > requirements.new && mv requirements.new requirements.lock
