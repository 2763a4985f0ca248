PYTHON ?= python3
BIN := .venv/bin
FUZZ_SECONDS ?= 60

.PHONY: demo test lint kafka chaos fuzz bench constraints chart

demo: .venv/runtime
	$(BIN)/gateway demo $(ARGS)

test: .venv/development
	$(BIN)/pytest -q -n 3 --dist loadfile $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict gateway
	$(BIN)/lint-imports

kafka: .venv/development
	$(BIN)/python -m tests.support.broker

chaos: .venv/development
	$(BIN)/python -m tests.chaos $(ARGS)

fuzz: .venv/development
	$(BIN)/pip install -q -c constraints.txt atheris
	for target in records columns envelopes files cel; do $(BIN)/python -m tests.fuzz $$target $(FUZZ_SECONDS) || exit 1; done

bench: .venv/development
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

# Unlike `pip freeze`, `pip list` gives a version even for a package that came from a path or an address.
constraints: .venv/development
	pins=$$($(BIN)/pip list --format freeze --exclude kafka-contract-gateway --exclude pip --exclude setuptools) \
		&& echo "$$pins" > constraints.txt

chart: .venv/runtime
	$(BIN)/gateway alerts --dashboard > helm/generated/dashboard.json
	$(BIN)/gateway alerts --only-health --match namespace=__NAMESPACE__ --match job=__JOB__ \
		--platform-team __PLATFORM_TEAM__ --runbook-url __RUNBOOK_URL__ > helm/generated/health-rules.yaml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[console]'
	@touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/runtime
