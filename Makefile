PYTHON ?= python3
BIN := .venv/bin
FUZZ_SECONDS ?= 60
# Tests start hundreds of gateways, and without cached bytecode each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-oldest lint kafka chaos fuzz bench constraints chart

demo: .venv/runtime
	$(BIN)/gateway demo $(ARGS)

test: .venv/development
	$(BIN)/pytest -q -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

# The tests that need no broker, less the slow ones and those that compare us with the newest libraries.
FAST_TESTS := $(addprefix tests/,audit authoring cli contract formats golden tables triage validation \
	breaking/test_*_rules.py breaking/test_command.py registry/test_access.py test_installing.py test_textfiles.py)
LEFT_OUT := against_google agreement avro_idl damaged_envelopes rule_sets time_patterns validate_inputs

test-oldest: .tools/oldest/installed
	.tools/oldest/bin/pytest -q -n 3 --dist loadfile -m 'not kafka' -k 'not apicurio and not glue' \
		$(LEFT_OUT:%=--ignore-glob '*/test_%.py') $(FAST_TESTS) $(ARGS)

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
	@echo 'Installing into .venv, which takes a minute or two.'
	$(BIN)/pip install -q -c constraints.txt -e '.[console]'
	@touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/python
	@echo 'Installing into .venv with the test tools, which takes a few minutes.'
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/runtime

# uv installs these in seconds, where pip takes over a minute. The old fastavro writes zstd with zstandard.
.tools/oldest/installed: .venv/development .ci/floors.py
	$(BIN)/uv venv -q --clear --python $(BIN)/python .tools/oldest
	$(BIN)/python .ci/floors.py > .tools/oldest/floors.txt
	$(BIN)/uv pip install -q --python .tools/oldest -c .tools/oldest/floors.txt -e '.[audit,aws,console]' \
		pip zstandard $$(grep -E '^(hypothesis|pytest)' constraints.txt)
	@touch $@
