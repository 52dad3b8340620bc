PYTHON ?= $(firstword $(shell command -v python3.11) python3)
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

ifneq ($(wildcard ../shared/corpora),)
export SER_CORPORA ?= $(abspath ../shared/corpora)
endif

.PHONY: repro demo test benchmark setup lock

repro: setup
	$(VENV)/bin/dvc repro

demo: setup
	rm -rf build/demo
	$(VENV)/bin/ser init build/demo --corpus synthetic \
		--set 'features.groups=[is10, mfcc, egemaps]' --set 'best.groups=[egemaps]'
	cd build/demo && ../../$(VENV)/bin/dvc repro

test: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

benchmark: setup
	$(VENV)/bin/python -m benchmarks $(PARTS)

setup: $(VENV)/.ready

$(VENV)/.ready: requirements.lock pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --requirement requirements.lock
	$(VENV)/bin/python -m pip install --quiet --no-deps --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.ready requirements-dev.lock
	$(VENV)/bin/python -m pip install --quiet --requirement requirements-dev.lock
	touch $@

# torch pins its own CUDA libraries, which a CPU build must not pull in.
COMPILE := $(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header \
	--no-annotate pyproject.toml
lock: $(VENV)/.dev
	$(COMPILE) --all-extras --output-file requirements-dev.lock
	$(COMPILE) --constraint requirements-dev.lock --output-file requirements.lock
	perl -i -ne 'print unless /^(nvidia-|cuda-|triton)/' requirements.lock requirements-dev.lock
