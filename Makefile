PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
DEBIAN := blender chromium iproute2 openimageio-tools postgresql slurm-client slurmctld slurmd tcl
# The programs are fetched beside the packages, and the lint runs beside the tests.
MAKEFLAGS += --jobs=2
# OpenTimelineIO is built from source, and would otherwise take any Python on the path for the one to build for.
# Optimising it would take minutes, for nothing that a cut list needs.
export CMAKE_ARGS := -DPYBIND11_FINDPYTHON=ON -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF
# The tests start hundreds of processes, which must not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install programs demo test test-core test-flows lint record-outputs

install: .venv/compiled

# pip would compile on one core, with the packages' own tests and without our code. A few of their files are not Python.
.venv/compiled: .venv/installed
	-$(BIN)/python -W ignore -m compileall -qq -j0 -x '/(tests|testing/_internal)/' .venv/lib core flows stereoroto tasks
	touch $@

# The three slowest come side by side. Whichever fails is tried again with the rest.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps OpenTimelineIO & CPPFLAGS=-g0 $(PIP) --no-deps PyMaxflow & $(PIP) torch; wait
	$(PIP) --editable ".[test]"
	touch $@

demo: install
	$(BIN)/stereoroto run tests/clips/twins/left.mp4 tests/clips/twins/right.mp4 -o build/demo/store
	$(BIN)/stereoroto export build/demo/store --format preview -o build/demo

# The tests drive these. One that cannot be had (no root, no apt, no micromamba) has its tests skipped, or in CI failed.
programs:
	-dpkg --status $(DEBIAN) >/dev/null 2>&1 || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(DEBIAN); }
	-test -x build/programs/bin/weed -a -x build/programs/bin/docker-compose || \
		micromamba create --quiet --yes --prefix build/programs --channel conda-forge seaweedfs docker-compose

# Each half keeps about one core busy.
test: test-flows test-core

# The other core is taken, and a thread that waits for it spins.
test-core: export OMP_NUM_THREADS := 1
test-core: export OPENBLAS_NUM_THREADS := 1
test-core: .venv/installed programs
	$(BIN)/pytest --ignore tests/flows

test-flows: .venv/installed programs
	$(BIN)/pytest tests/flows

# After raising a stage's version. It refuses if an output has changed and no version has.
record-outputs: .venv/installed
	$(BIN)/python -m tests.helpers.digests

# mypy and import-linter want the package as one folder, so they are shown links to its parts.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/types/stereoroto
	ln -sf $(addprefix $(CURDIR)/,core tasks flows $(wildcard stereoroto/*.py)) build/types/stereoroto/
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p stereoroto
	cd build/types && ../../$(BIN)/lint-imports --config ../../pyproject.toml
