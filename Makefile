PYTHON ?= python3.14
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: cpu install develop demo lint test test-long bench docs lock programs
.NOTPARALLEL:

# What a study needs, and no more.
install: .venv/.installed

# That, with the optional parts and the test tools.
develop: .venv/.developing

# Name it first, as in `make cpu demo`. On Linux, PyPI's PyTorch brings gigabytes of CUDA with it.
cpu: | $(BIN)/python
	$(INSTALL) --no-deps --index-url $(CPU_INDEX) torch

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info[:2] == (3, 14) else \
	    "pancancer needs Python 3.14. Name it, as in: make demo PYTHON=/path/to/python3.14")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.lock pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@$(BIN)/python -c 'import pancancer_assets, lightgbm, xgboost' || { echo "LightGBM and XGBoost need OpenMP:" \
	    "'brew install libomp' on macOS, 'apt install libgomp1' on Debian. Then run make again."; exit 1; }
	touch $@

.venv/.developing: .venv/.installed
	$(INSTALL) --editable '.[cluster,tensorboard,dev]'
	touch $@

demo: install
	$(BIN)/pancancer demo

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two test processes with one thread each are quicker than one with two.
test: lint programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10

test-long: develop programs
	OMP_NUM_THREADS=1 $(BIN)/pytest -m long --durations 10

bench: develop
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
	@if command -v firefox-esr >/dev/null && command -v chromedriver >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
	    firefox-esr chromium-driver; \
	else echo "Install Firefox ESR and chromedriver to test the report's controls."; fi
	@if command -v geckodriver >/dev/null || [ -x .venv/geckodriver/bin/geckodriver ]; then :; \
	elif command -v micromamba >/dev/null; then \
	    micromamba create --quiet --yes --prefix "$$PWD/.venv/geckodriver" --channel conda-forge geckodriver; \
	else echo "Install geckodriver to test the report in Firefox."; fi
	@if (for program in fastp STAR rsem-calculate-expression samtools PicardCommandLine bwa freebayes bcftools; \
	    do command -v $$program || exit 1; done) >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
	    fastp rna-star rsem samtools default-jre-headless picard-tools bwa freebayes bcftools; \
	else echo "Install the programs of docs/reads.md to test the processing of reads."; fi

# torch's own requirements differ between its CPU and CUDA builds, so pip is left to add those for CUDA.
lock: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.14 --upgrade \
	    --no-header --no-annotate --output-file requirements.lock >/dev/null
	grep -Ev '^(nvidia-|cuda-|triton)' requirements.lock > requirements.new && mv requirements.new requirements.lock
