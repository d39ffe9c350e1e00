# Every target sets up what it needs in .venv.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN = $(VENV)/bin
MAKEFLAGS += --no-print-directory

# The tables come first, so that the figures reuse their games.
WITHOUT_OPT = table2 fig2 fig3 fig10 fig11 fig12
WITH_OPT = table3 fig5 fig6 fig9
SWEEPS = $(WITHOUT_OPT) $(WITH_OPT)
ILLUSTRATIONS = fig1 fig4 table1
EXTRAS = table2_default bayes_gap random_delays ages ranking
TRIALS = trial360 mortality

.PHONY: demo test test-processes bounds lint bench bench-quick paper without_opt optimal_games extras $(TRIALS) verify verify-points schemas $(SWEEPS) $(ILLUSTRATIONS) $(EXTRAS)

demo: $(VENV)/installed
	$(BIN)/banditctl sweep configs/demo.yaml --out build/demo
	$(BIN)/banditctl plot build/demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --ignore tests/test_processes.py

# Whole sweeps on workers and a cluster, with interruptions and full disks. They take every core.
test-processes: $(VENV)/installed-dev
	$(BIN)/pytest -q tests/test_processes.py

bounds: $(VENV)/installed
	NUMBA_BOUNDSCHECK=1 $(BIN)/python tests/every_kernel.py > /dev/null

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks $(PARTS)

bench-quick: $(VENV)/installed
	$(BIN)/python -m benchmarks quick

# opt's games wait on memory and the others' on arithmetic, so they share the cores well.
paper: $(VENV)/installed
	$(MAKE) -j2 $(if $(RUNS),,optimal_games) without_opt
	$(MAKE) -j1 $(WITH_OPT)

without_opt:
	for target in $(ILLUSTRATIONS) $(WITHOUT_OPT); do $(MAKE) $$target || exit; done

optimal_games: $(VENV)/installed
	$(BIN)/banditctl sweep configs/$@.yaml --out build/$@ > /dev/null

extras:
	$(MAKE) -j1 $(EXTRAS) $(TRIALS)

$(SWEEPS) $(EXTRAS): $(VENV)/installed
	$(BIN)/banditctl sweep configs/$@.yaml $(if $(RUNS),--runs $(RUNS))
	$(BIN)/banditctl plot results/$@

$(ILLUSTRATIONS): $(VENV)/installed
	$(BIN)/banditctl illustrate $@

$(TRIALS): $(VENV)/installed
	$(BIN)/banditctl trial configs/$@.yaml

verify: $(VENV)/installed-dev
	$(BIN)/python tests/verify.py results
	$(BIN)/pytest -q tests/slow

verify-points: $(VENV)/installed
	$(BIN)/python tests/verify.py --play $(or $(RUNS),200000)

schemas: $(VENV)/installed
	$(BIN)/banditctl schema > configs/sweep.schema.json
	$(BIN)/banditctl schema --trial > configs/trial.schema.json
	$(BIN)/banditctl schema --plan > configs/plan.schema.json

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
