PYTHON ?= python3
export UV_SYSTEM_CERTS ?= true
BIN := .venv/bin

.PHONY: demo test lint infra inputs lock

demo: .venv/.demo
	$(BIN)/python examples/assistant/demo.py $(ARGS)

test: .venv/.test
	$(BIN)/pytest -q -n 4 $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy examples/assistant/assistant examples/assistant/local examples/assistant/*.py
	$(BIN)/check-jsonschema --builtin-schema vendor.github-actions action.yml

# The CDK is large and needs Node.js, so it has an environment of its own.
infra: .venv/.test
	$(BIN)/uv venv -q --allow-existing --python $(BIN)/python .venv-infra
	$(BIN)/uv pip install -q --python .venv-infra/bin/python --require-hashes -r requirements/infra.txt
	$(BIN)/mypy --python-executable .venv-infra/bin/python examples/assistant/infra
	.venv-infra/bin/python -m pytest -q -m infra --noconftest tests/assistant/test_infra.py

# After a change to gate/settings.py.
inputs: .venv/.test
	$(BIN)/python -m tests.generated

# After a change to the dependencies in pyproject.toml.
LOCK := $(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
lock: $(BIN)/uv
	$(LOCK) pyproject.toml --group test -o requirements/test.txt
	$(LOCK) pyproject.toml --group demo -c requirements/test.txt -o requirements/demo.txt
	$(LOCK) pyproject.toml -c requirements/test.txt -o requirements/action.txt
	$(LOCK) requirements/infra.in -o requirements/infra.txt
	echo uv | $(LOCK) - -o requirements/installer.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --require-hashes -r requirements/installer.txt

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode --require-hashes -r $<
	$(BIN)/uv pip install -q --python $(BIN)/python --no-deps --no-build-isolation --editable .
	touch $@

include conformance.mk
