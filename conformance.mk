# The conformance suite's real frameworks. `make test` only replays what these targets record.
.PHONY: conformance conformance-lock

conformance: .venv/.test
	$(BIN)/python -m tests.conformance.record $(ARGS)
	$(BIN)/pytest -q tests/conformance
	$(if $(ARGS),,$(BIN)/pytest -q -m frameworks tests/stubs)

conformance-lock: $(BIN)/uv
	for wanted in tests/conformance/requirements/*.in; do $(LOCK) --upgrade $$wanted -o $${wanted%.in}.txt || exit; done
