PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SERVING := $(if $(shell nvidia-smi -L 2>/dev/null | grep GPU),gpu,base)

.PHONY: serve test test-slow lint benchmark

serve: $(VENV)/.installed-$(SERVING)
	$(BIN)/unmask serve $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# Needs prometheus, nginx, kustomize, kubectl, etcd and kube-apiserver on the PATH: see CONTRIBUTING.md.
test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks.speed $(POSTS) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

k8s/components/monitoring/rules.yaml: monitoring/alerts.yml
	printf '# Written by `make %s`.\n' $@ > $@
	printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: unmask\nspec:\n' >> $@
	sed 's/^/  /' $< >> $@
