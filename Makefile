# `make demo` and `make test` each set up all that they need: the package in .venv, other programs in .tools.

CLAUDE_CODE_VERSION := 2.1.358
POETRY_VERSION := 2.5.3
UV_VERSION := 0.13.15

PYTHON ?= $(shell for each in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$each -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$each && break; done)
PYTEST_ARGS ?= -n auto --maxprocesses 4 --dist worksteal

INSTALL := -m pip install --quiet --disable-pip-version-check
# A stamp's name holds the version, so that a new pin installs again.
CLAUDE_CODE := .tools/claude-code-$(CLAUDE_CODE_VERSION).stamp
MANAGERS := .tools/uv-$(UV_VERSION)-poetry-$(POETRY_VERSION).stamp

.PHONY: help demo test lint tools clean
# Two installs into one environment would trip over each other.
.NOTPARALLEL:

help:
	@echo 'make demo   play a cheat, its refusal, the real fix and its proof'
	@echo 'make test   run the tests (PYTEST_ARGS="-k name" picks some)'
	@echo 'make lint   run ruff and mypy'
	@echo 'make tools  install the programs that some tests drive: uv, poetry, Claude Code'
	@echo 'make clean  remove .venv and .tools'

demo: .venv/demo.stamp
	@.venv/bin/python demo/play.py

test: .venv/dev.stamp
	@$(MAKE) --no-print-directory --silent --keep-going tools || echo 'The tests that need a missing program will skip.'
	PATH="$$PWD/.tools/bin:$$PATH" .venv/bin/python -m pytest $(PYTEST_ARGS)

lint: .venv/dev.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

tools: $(MANAGERS) $(CLAUDE_CODE)

clean:
	rm -rf .venv .tools

# pip comes last, so a set-up that broke halfway does not count as done.
.venv/bin/pip:
	@test -n "$(PYTHON)" || { echo 'RAEBYES needs Python 3.11 or later: make PYTHON=/path/to/python' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/demo.stamp: pyproject.toml | .venv/bin/pip
	.venv/bin/python $(INSTALL) --editable . pytest
	@touch $@

.venv/dev.stamp: pyproject.toml | .venv/bin/pip
	.venv/bin/python $(INSTALL) --editable '.[dev]'
	@touch $@ .venv/demo.stamp

# Only the two commands are linked: this environment's `python` must not get onto the tests' PATH.
$(MANAGERS): | .venv/bin/pip
	@echo 'Installing uv and poetry into .tools'
	@rm -f .tools/uv-*.stamp
	.venv/bin/python -m venv .tools/managers
	.tools/managers/bin/python $(INSTALL) uv==$(UV_VERSION) poetry==$(POETRY_VERSION)
	@mkdir -p .tools/bin
	ln -sf ../managers/bin/uv ../managers/bin/poetry .tools/bin/
	@touch $@

$(CLAUDE_CODE):
	@command -v npm >/dev/null || { echo 'Claude Code is installed with npm, which is not on PATH.' >&2; exit 1; }
	@echo 'Installing Claude Code into .tools'
	@rm -f .tools/claude-code-*.stamp
	npm install --prefix .tools --no-save --no-audit --no-fund --loglevel=error \
		@anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)
	@touch $@
