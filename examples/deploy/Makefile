# `make run` exports a detector, builds the C++ program and runs it. Only the first needs Python.
PYTHON ?= python
OUT ?= build
# Any libtorch of the version that exports will do. This is the one in PyTorch's wheel.
TORCH ?= $(shell $(PYTHON) -c "import torch; print(torch.__path__[0])")
LIBRARY ?= $(shell $(PYTHON) -c "import xla_ops; print(xla_ops.runtime_library('libtorch'))")

.PHONY: run
run: $(OUT)/detect $(OUT)/detector.pt2
	$(OUT)/detect $(LIBRARY) $(OUT)/detector.pt2 $(OUT)/picture.ppm

$(OUT)/detector.pt2: export.py
	$(PYTHON) export.py $(OUT) $(ARGS)

$(OUT)/detect: detect.cc
	mkdir -p $(OUT)
	torch=$(TORCH); $(CXX) -std=c++20 -I$$torch/include $< -o $@ \
	    -L$$torch/lib -Wl,-rpath,$$torch/lib -Wl,--no-as-needed -ltorch -ltorch_cpu -lc10 -ldl
