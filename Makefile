# Every target makes what it needs in .venv. Only Python 3.11 or later must be present.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test solvers gpu oldest lint bench fuzz worlds golden replay torchrl vscode clean

demo: $(VENV)/.has-examples $(VENV)/.has-numba
	$(BIN)/hilbertc examples/Episodes.hb
	$(BIN)/python examples/demo.py

# One worker takes a whole file, so that no kernel is compiled twice. Many tests start a process,
# which needs the bytecode even where Python is set not to write it.
test: $(VENV)/.has-test
	$(BIN)/python -m compileall -q hilbertc
	$(BIN)/python -m pytest -n auto --dist loadfile -ra -m "not slow_to_build"

# The rest of the tests: the prelude's solvers as machine code, and large solved models.
solvers: $(VENV)/.has-test
	$(BIN)/python -m pytest -n auto --dist loadfile -ra -m slow_to_build

# On a machine with an NVIDIA card: the cuda target's tests, and then its benchmark.
gpu: $(VENV)/.has-test $(VENV)/.has-gpu
	HILBERT_TEST_CARD=1 $(BIN)/python -m pytest -ra -k "cuda or card"
	$(BIN)/python benchmarks/run.py gpu

# The core tests, on the oldest version of each package that pyproject.toml allows. Those have
# wheels for Python 3.11 and 3.12 only.
OLDEST := $(VENV)-oldest
CORE := tests/release tests/emit/test_arguments.py tests/emit/test_golden.py tests/emit/test_models.py \
	tests/programs tests/rollouts tests/replay/test_replay.py tests/prelude/test_returns.py
oldest: $(OLDEST)/.has-oldest
	$(OLDEST)/bin/python -m pytest -n auto --dist loadfile -ra $(CORE)

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/black --check --quiet --config /dev/null templates/runtime
	$(BIN)/mypy
	$(BIN)/pyright --pythonpath $(BIN)/python --level warning

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py $(SUITES)

fuzz: $(VENV)/.has-test
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ)

# The solvers on thousands of small worlds, and on both targets.
worlds: $(VENV)/.has-test
	HILBERT_WORLDS=2000 $(BIN)/python -m pytest -n auto --dist loadfile tests/prelude \
		tests/rollouts tests/interop/test_gymnasium.py

golden: $(VENV)/.has-test replay
	$(BIN)/python tests/parser_tables.py
	$(BIN)/python tests/refresh_golden.py
	$(BIN)/python tests/prelude_page.py
	$(BIN)/python tests/catalogue.py
	$(BIN)/python tests/editor_grammar.py

replay: $(VENV)/.has-test
	$(BIN)/hilbertc hilbertc/replay/Doorways.hb -o hilbertc/replay/_generated.py

# After this, `make test` also compares hilbertc.replay with TorchRL.
torchrl: $(VENV)/.has-torchrl

# The VS Code extension, as build/hilbert.vsix. This alone needs Node.js 20 or later, and npm.
vscode:
	rm -rf build/vscode
	mkdir -p build
	cp -R editors/vscode build/vscode
	cd build/vscode && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	cd build/vscode && npx vsce package --skip-license --allow-missing-repository --out ../hilbert.vsix

clean:
	rm -rf $(VENV) $(OLDEST) build dist examples/episodes.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(OLDEST)/.has-oldest: pyproject.toml .ci/oldest.py
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python .ci/oldest.py > $(OLDEST)/oldest.txt
	$(OLDEST)/bin/python -m pip install --quiet --requirement $(OLDEST)/oldest.txt --editable .
	touch $@
