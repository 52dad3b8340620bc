VENV := .venv
VERSION := $(strip $(shell cat .python-version))
# The first that starts, by its own path: a version manager's stub may not, and .venv may be remade.
ifeq ($(origin PYTHON),undefined)
PYTHON := $(shell for name in python$(VERSION) python3 $(VENV)/bin/python; do \
	$$name -c 'import os, sys; print(os.path.realpath(sys.executable))' 2>/dev/null && break; done)
endif
# The recipes' PATH starts with .venv, whose Python must not stand in for the one that was named.
BASE_PYTHON := PATH='$(PATH)' '$(or $(PYTHON),python3)'
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# The tests start hundreds of processes, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

ifneq ($(wildcard ../shared/corpora),)
export SER_CORPORA ?= $(abspath ../shared/corpora)
endif

.PHONY: repro demo ready test lint pytest install-check benchmark deps setup setup-dev supported-python lock

repro: setup
	$(VENV)/bin/dvc repro

demo: setup
	if [ -f build/demo/dvc.yaml ]; then $(VENV)/bin/ser update build/demo; else \
		$(VENV)/bin/ser init build/demo --corpus synthetic \
		--set 'features.groups=[is10, mfcc, egemaps]' --set 'best.groups=[egemaps]'; fi
	cd build/demo && ../../$(VENV)/bin/dvc repro

ready: setup
	$(VENV)/bin/python -m scripts.ready_model

test: lint pytest

lint: setup-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Each core runs a test, so the libraries' own threads would only wait for each other.
pytest: setup-dev
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# wheel, git (this checkout's last commit) or a git+ URL. OPTIONS=--predict-only trains nothing.
FROM ?= wheel
install-check: setup
	$(VENV)/bin/python -m scripts.install_check '$(FROM)' $(OPTIONS)

benchmark: setup
	$(VENV)/bin/python -m benchmarks $(PARTS)

deps: setup
	$(VENV)/bin/python -m scripts.deps

setup: supported-python
	@$(BASE_PYTHON) scripts/environment.py

setup-dev: supported-python
	@$(BASE_PYTHON) scripts/environment.py dev

# The locked packages have wheels for this version alone.
supported-python:
	@$(BASE_PYTHON) -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2>/dev/null || { \
		echo "make needs Python $(VERSION), but $(PYTHON) gives: $$($(BASE_PYTHON) -V 2>&1)" >&2; \
		echo "Install one and name it, as in: make PYTHON=python$(VERSION)" >&2; exit 1; }

# torch pins its own CUDA libraries, which a CPU build must not pull in.
COMPILE := $(VENV)/bin/uv pip compile --quiet --universal --python-version $(VERSION) --no-header \
	--no-annotate
lock: setup-dev
	$(COMPILE) pyproject.toml --all-extras --output-file requirements-dev.lock
	$(COMPILE) pyproject.toml --constraint requirements-dev.lock --output-file requirements.lock
	$(COMPILE) --group predict --constraint requirements-dev.lock --output-file requirements-predict.txt
	perl -i -ne 'print unless /^(nvidia-|cuda-|triton)/' requirements.lock requirements-dev.lock \
		requirements-predict.txt
