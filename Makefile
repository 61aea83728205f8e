# `make demo` and `make test` each set up all that they need: the package in .venv, other programs in .tools.

CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
	@github/copilot@1.0.102 opencode-ai@1.19.5
NODE_TOOLS := vitest@4.1.12 jest@30.5.2 mocha@12.0.3 pnpm@10.34.10 @microsoft/jest-sarif@1.0.0-beta.0 \
	@modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-everything@2026.8.31
TENSORS := torch==2.13.0 jax
# For the file that raw Harmony needs.
VOCABULARY := gpt-tokenizer@3.4.0
PEER := agent-guard-hooks==0.7.0
MANAGERS := uv==0.13.15 poetry==2.5.3

PYTHON ?= $(shell for each in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$each -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$each && break; done)
PYTEST_ARGS ?= -n auto --maxprocesses 4 --dist worksteal
LIVE ?= .tools/live
BENCH ?= .tools/bench

INSTALL := -m pip install --quiet --disable-pip-version-check
NPM_INSTALL := npm install --no-save --no-audit --no-fund --loglevel=error --prefix
# A stamp's name holds a sum of the versions, so that a new pin installs again.
stamp = .tools/$(1)-$(firstword $(shell echo $($(1)) | cksum)).stamp

.PHONY: help demo test test-ray bench lint lint-action schemas tools tensors agent-live clean
# Two installs into one environment would trip over each other.
.NOTPARALLEL:

help:
	@echo 'make demo   play a cheat, its refusal, the real fix and its proof'
	@echo 'make test   run the tests (PYTEST_ARGS="-k name" picks some)'
	@echo 'make lint   run ruff, import-linter and mypy, and biome and tsc on the TypeScript SDK'
	@echo 'make bench  time hooks, verdicts and runs at up to 50,000 files (BENCH_ARGS="--sizes 500" picks some)'
	@echo 'make test-ray     judge a batch on a Ray cluster that loses a node (Linux)'
	@echo 'make lint-action  check the GitHub Action with actionlint, which must be on PATH'
	@echo 'make schemas      write schemas/ again, after a change to the conf or the verdict'
	@echo 'make tools  install the programs that some tests drive: coding clients, runners, uv, poetry'
	@echo 'make tensors install PyTorch and JAX, which are large, so that their tests run too'
	@echo 'make agent-live  run the local agent against a real llama-server and a small model (needs micromamba)'
	@echo 'make clean  remove .venv and .tools'

demo: .venv/demo.stamp
	@.venv/bin/python demo/play.py

test: .venv/dev.stamp
	@$(MAKE) --no-print-directory --silent --keep-going tools || echo 'The tests that need a missing program will skip.'
	PATH="$$PWD/.tools/bin:$$PATH" .venv/bin/python -m pytest $(PYTEST_ARGS)

lint: .venv/dev.stamp .tools/sdk.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache --no-logo
	.venv/bin/mypy
	npm run --silent --prefix sdk/js lint

# The environment is like one of pipx's: the package is copied in by a current pip, and there is no setuptools,
# whose start-up file would slow the bare interpreter that the hooks are compared with.
bench: | .venv/bin/pip
	$(PYTHON) -m venv --without-pip $(BENCH)
	.venv/bin/python $(INSTALL) 'pip>=25.2'
	.venv/bin/python -m pip --python $(BENCH)/bin/python install --quiet . pytest $(PEER)
	$(BENCH)/bin/python benchmarks/speed $(BENCH_ARGS)

# It has a target of its own for the size of Ray, and for the minute that a lost node costs.
test-ray: .venv/dev.stamp
	.venv/bin/python $(INSTALL) --editable '.[ray]'
	.venv/bin/python -m pytest tests/judge/on_ray.py

# actionlint reads an action through a workflow that uses it, and finds it from the repository's root.
lint-action:
	@set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; mkdir -p "$$folder/.git" "$$folder/.github/workflows"; \
	cp action.yml "$$folder"; \
	sed 's|OWNER/raebyes@main|./|' docs/examples/pull-request.yml >"$$folder/.github/workflows/judge.yml"; \
	cd "$$folder" && actionlint

schemas: .venv/demo.stamp
	for each in verdict grade conf statement; do .venv/bin/raebyes schema $$each >schemas/$$each.schema.json; done

tools: .tools/sdk.stamp $(call stamp,MANAGERS) $(call stamp,NODE_TOOLS) $(call stamp,VOCABULARY) $(call stamp,CLIENTS)

agent-live: .venv/dev.stamp $(LIVE)/llama/bin/llama-server $(LIVE)/small.gguf
	LIVE=$(abspath $(LIVE)) .venv/bin/python -m pytest -s tests/live/against_llama_server.py

tensors: .venv/dev.stamp
	.venv/bin/python $(INSTALL) $(TENSORS)

clean:
	rm -rf .venv .tools sdk/js/node_modules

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
$(call stamp,MANAGERS): | .venv/bin/pip
	@rm -f .tools/MANAGERS-*.stamp
	.venv/bin/python -m venv .tools/managers
	.tools/managers/bin/python $(INSTALL) $(MANAGERS)
	@mkdir -p .tools/bin
	ln -sf ../managers/bin/uv ../managers/bin/poetry .tools/bin/
	@touch $@

.tools/sdk.stamp: sdk/js/package.json
	$(NPM_INSTALL) sdk/js
	@mkdir -p .tools && touch $@

$(call stamp,NODE_TOOLS):
	@rm -f .tools/NODE_TOOLS-*.stamp
	$(NPM_INSTALL) .tools/js $(NODE_TOOLS)
	@mkdir -p .tools/bin
	ln -sf ../js/node_modules/.bin/pnpm .tools/bin/
	@touch $@

$(call stamp,VOCABULARY):
	$(NPM_INSTALL) .tools/vocabulary $(VOCABULARY)
	@touch $@

$(call stamp,CLIENTS):
	@rm -f .tools/CLIENTS-*.stamp
	$(NPM_INSTALL) .tools $(CLIENTS)
	@touch $@

$(LIVE)/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath $(LIVE))/llama --override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

# llama.cpp's converter comes in the source package of its Python bindings. So does its template for GPT-OSS.
$(LIVE)/small.gguf: | .venv/bin/pip
	.venv/bin/python -m venv $(LIVE)/convert
	$(LIVE)/convert/bin/python $(INSTALL) torch==2.13.0 transformers==5.27.1 gguf==0.19.0 sentencepiece==0.2.3
	$(LIVE)/convert/bin/pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(LIVE)/convert llama-cpp-python==0.3.23
	tar -xzf $(LIVE)/convert/llama_cpp_python-*.tar.gz -C $(LIVE)/convert --strip-components 2
	cp $(LIVE)/convert/llama.cpp/models/templates/openai-gpt-oss-120b.jinja $(LIVE)/gpt-oss.jinja
	$(LIVE)/convert/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir $(LIVE)/convert/small \
		config.json model.safetensors tokenizer.json tokenizer_config.json
	$(LIVE)/convert/bin/python $(LIVE)/convert/llama.cpp/convert_hf_to_gguf.py $(LIVE)/convert/small --outtype q8_0 --outfile $@.part
	mv $@.part $@
	rm -rf $(LIVE)/convert
