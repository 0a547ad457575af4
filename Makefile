# Development targets. They need `pip install ".[dev]"`, and use the kernels in build/dev.
PYTHON ?= python
CMAKE_ARGS ?=
CXX_SOURCES = $(shell git ls-files -co --exclude-standard '*.cc' '*.h' '*.cu' '*.cuh')
RUN = PYTHONPATH=build/dev $(PYTHON)

.PHONY: build test bench gpu-check lint format

build:
	cmake -S . -B build/dev -G Ninja -DXLA_OPS_CUDA=OFF \
	    -DPython_EXECUTABLE="$$(command -v $(PYTHON))" $(CMAKE_ARGS) --log-level=WARNING
	cmake --build build/dev

test: build
	$(RUN) -m pytest $(ARGS)

bench: build
	$(RUN) -m benchmarks $(ARGS)

# STAGES picks among build, test, sanitize and bench. REHEARSE=1 uses the CPU in place of a GPU.
gpu-check:
	$(PYTHON) tests/gpu/check.py $(STAGES) $(if $(REHEARSE),--rehearse)

lint:
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	clang-format --dry-run --Werror $(CXX_SOURCES)

format:
	$(PYTHON) -m ruff check --fix-only --quiet .
	$(PYTHON) -m ruff format --quiet .
	clang-format -i $(CXX_SOURCES)
