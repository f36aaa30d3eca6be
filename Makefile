PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lint-dashboard stubs benchmark

demo: .venv/installed
	$(BIN)/tabq train tutorial --runs 20

test: .venv/installed-test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-lint lint-dashboard
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint proto/tabq_proto/v1/descriptor.binpb --config proto/buf.yaml
	$(BIN)/buf breaking proto/tabq_proto/v1/descriptor.binpb --config proto/buf.yaml \
		--against tests/fixtures/api-0.1.0.binpb
	$(BIN)/buf breaking proto/tabq_proto/v1/descriptor.binpb --config proto/buf.yaml \
		--against tests/fixtures/api-0.2.0.binpb

lint-dashboard: .venv/installed node_modules/installed
	npx --no -- biome check --error-on-warnings
	mkdir -p build
	$(BIN)/python proto/typescript.py > build/messages.d.ts
	npx --no -- tsc

stubs:
	proto/generate

benchmark: .venv/installed-test
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/solving.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/dashboard.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[serve]'
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

.venv/installed-lint: .venv/installed-test
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,lint]'
	touch $@

node_modules/installed: package.json
	npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@
