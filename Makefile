BIN := .venv/bin
INSTALLED := .venv/.installed

# Where there is no uv, one is installed into .tools.
UV := $(or $(shell command -v uv),.tools/bin/uv)
# Trust what the system trusts, as pip does behind a proxy or a mirror.
export UV_SYSTEM_CERTS ?= 1

# TFX's wheels for Python 3.11 and later need glibc 2.39. `make setup PYTHON=3.12` overrides this.
OLD_GLIBC := $(shell getconf GNU_LIBC_VERSION 2>/dev/null | awk -F'[ .]' '$$2 == 2 && $$3 < 39')
PYTHON := $(if $(OLD_GLIBC),3.10)

.PHONY: setup test lint demo gpu-check flink flink-speed lock

setup: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py $(ARGS)

gpu-check: $(INSTALLED)
	$(BIN)/python -m benchmarks.gpu_check

# Beam's job server starts a Flink in itself for each job.
JOB_SERVER := build/flink/job-server.jar
FLINK := runner=FlinkRunner 'flink_master=[local]' flink_job_server_jar=$(CURDIR)/$(JOB_SERVER) \
	parallelism=2 environment_type=LOOPBACK sdk_container_image=unused

flink flink-speed: export FLINK_CONF_DIR := $(CURDIR)/deploy/flink

flink: $(INSTALLED) $(JOB_SERVER)
	$(BIN)/python -m benchmarks.runners $(FLINK) $(ARGS)

flink-speed: $(INSTALLED) $(JOB_SERVER)
	$(BIN)/python -m benchmarks.bulk $(or $(DATA),$(error give DATA=DIR)) $(FLINK) $(ARGS)

$(JOB_SERVER): deploy/flink/pom.xml
	mvn --batch-mode --quiet --file $< package

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.10 --extra kubeflow --extra dev \
		--custom-compile-command 'make lock' pyproject.toml -o requirements.txt

# Without bytecode, every import of TensorFlow is slow wherever Python may not cache it.
$(INSTALLED): requirements.txt pyproject.toml | $(UV) $(BIN)/python
	$(UV) pip sync --compile-bytecode --python $(BIN)/python requirements.txt
	$(UV) pip install --python $(BIN)/python --no-deps --editable .
	touch $@

# pyenv hides from uv every version but the selected one.
$(BIN)/python: | $(UV)
	$(if $(PYTHON),PYENV_VERSION=$(PYTHON)) $(UV) venv $(if $(PYTHON),--python $(PYTHON)) .venv

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
