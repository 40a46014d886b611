PYTHON ?= python3
PYTHON37 ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.7.*/bin/python) python3.7)
PYTHON312 ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.12.*/bin/python) 3.12)
BIN := .venv/bin
UV := $(BIN)/uv

.PHONY: demo learned test lint docs lock setup

demo: setup
	$(BIN)/robotrial demo

# Trains a small policy with LeRobot, and compares its checkpoints. See docs/tutorials/trained-policy.md.
learned: setup runs/learned/training
	$(BIN)/robotrial run examples/learned/study.yaml --out runs/learned/run
	$(BIN)/robotrial audit runs/learned/run

runs/learned/training: | .envs/lerobot
	rm -rf $@.unfinished
	examples/learned/train.sh .envs/lerobot/bin/python $@.unfinished
	mv $@.unfinished $@

test: setup .envs/openpi .envs/rtamt .envs/serializers .envs/vla-eval .envs/robosuite .envs/vlabench
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual into site/. A broken link or anchor fails it.
docs: setup
	$(BIN)/mkdocs build --strict

setup: .venv/ready

.venv/ready: pyproject.toml requirements.lock | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	touch $@

$(UV):
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("robotrial needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --group dev pyproject.toml -o requirements.lock

# Side environments, for packages whose pins conflict with ours. Tests that need a missing one skip.
.envs/py37: tests/environments/py37.txt
	$(PYTHON37) -m venv --clear $@
	$@/bin/pip install --quiet -r $< || { rm -rf $@; false; }
	touch $@

# Compiling the whole of torch takes longer than importing the part that is used.
COMPILE := --compile-bytecode
.envs/lerobot: COMPILE :=
SIDE_PYTHON := $(BIN)/python
.envs/lerobot: SIDE_PYTHON := $(PYTHON312)

.envs/%: tests/environments/%.txt | $(UV)
	$(UV) venv --quiet --clear --python $(SIDE_PYTHON) $@
	$(UV) pip install --quiet $(COMPILE) --python $@/bin/python -r $< || { rm -rf $@; false; }
	touch $@

# LIBERO for a study's `python:`. The last line fetches its assets, unless they are already here.
.PHONY: libero
libero: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .envs/hf-libero
	$(UV) pip install --python .envs/hf-libero/bin/python hf-libero==0.1.6 mujoco==3.3.7
	LIBERO_CONFIG_PATH=.envs/hf-libero/config .envs/hf-libero/bin/python -c \
		'from libero.libero.utils.download_utils import download_assets_from_huggingface as get; get()' </dev/null
