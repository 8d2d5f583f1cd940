# Every target makes what it needs in .venv. Only Python 3.11 or later must be present.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench fuzz golden replay torchrl clean

demo: $(VENV)/.has-examples
	$(BIN)/hilbertc examples/Episodes.hb
	$(BIN)/python examples/demo.py

# One worker takes a whole file, so that no kernel is compiled twice.
test: $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto --dist loadfile -ra

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/black --check --quiet --config /dev/null templates/runtime
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py $(SUITES)

fuzz: $(VENV)/.has-test
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ)

golden: $(VENV)/.has-test replay
	$(BIN)/python tests/refresh_golden.py
	$(BIN)/python tests/prelude_page.py
	$(BIN)/python tests/catalogue.py

replay: $(VENV)/.has-test
	$(BIN)/hilbertc hilbertc/replay/Doorways.hb -o hilbertc/replay/_generated.py

# After this, `make test` also compares hilbertc.replay with TorchRL.
torchrl: $(VENV)/.has-torchrl

clean:
	rm -rf $(VENV) build dist examples/episodes.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
