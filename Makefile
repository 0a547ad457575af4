# Development targets. They need `pip install ".[dev]"`, and use the kernels in build/dev.
PYTHON ?= python
BUILD ?= build/dev
CMAKE_ARGS ?=
CLANG ?= clang++
CXX_SOURCES = $(shell git ls-files -co --exclude-standard '*.cc' '*.h' '*.cu' '*.cuh')
OPENMMLAB = mmdet==3.3.0 mmsegmentation==1.2.2 mmrotate==1.0.0rc1 e2cnn ftfy regex \
    scikit-image scikit-learn "setuptools<81" numba pandas pyquaternion trimesh plyfile cachetools fire
# Their own requirements would bring NumPy 1.
MMDET3D = --no-deps mmdet3d==1.4.0 nuscenes-devkit lyft_dataset_sdk
DETECTRON2 = fvcore iopath omegaconf hydra-core pycocotools cloudpickle
RUN = PYTHONPATH=$(BUILD) $(PYTHON)

.PHONY: build test test-all test-versions test-clang build-every-card mmcv-reference test-aarch64 fuzz notebooks docs bench gpu-check lint format

build:
	cmake -S . -B $(BUILD) -G Ninja -DXLA_OPS_CUDA=OFF \
	    -DPython_EXECUTABLE="$$(command -v $(PYTHON))" $(CMAKE_ARGS) --log-level=WARNING
	cmake --build $(BUILD) $(if $(TARGET),--target $(TARGET))

test: build
	$(RUN) -m pytest $(ARGS)

test-all: build test-versions test-clang build-every-card build/mmcv/results build/detectron2/source
	$(PYTHON) -m pip install --quiet $(OPENMMLAB) $(DETECTRON2) diffusers kornia monai supervision timm \
	    fpsample pykdtree spconv
	$(PYTHON) -m pip install --quiet $(MMDET3D) ./examples/own_operator
	. .ci/find_onnxruntime && $(RUN) -m pytest -n auto --size all --durations=25 $(ARGS)

test-versions:
	.ci/versions

test-clang:
	$(MAKE) test BUILD=build/clang CMAKE_ARGS=-DCMAKE_CXX_COMPILER=$(CLANG) \
	    ARGS="-n auto tests/operators tests/kernels/test_large_nms.py --platform cpu -k torch-"

# It needs nvcc, and fails on a register spill. Minor versions spill in other places than major ones.
build-every-card:
	$(MAKE) build BUILD=build/every-card TARGET=cuda_kernels \
	    CMAKE_ARGS="-DXLA_OPS_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=all -DXLA_OPS_CUDA_STRICT=ON"

# A compiled mmcv to compare with. It needs micromamba.
mmcv-reference: build/mmcv/ready

build/mmcv/ready:
	micromamba create --quiet --yes -p $(CURDIR)/$(@D) -c conda-forge python=3.11 pip \
	    'mmcv=2.2.0=cpu*' 'pytorch=2.10.*=cpu*' 'torchvision=*=cpu*'
	$(@D)/bin/python -I -m pip install --quiet opencv-python-headless $(OPENMMLAB)
	$(@D)/bin/python -I -m pip install --quiet $(MMDET3D)
	touch $@

build/mmcv/results: build/mmcv/ready tests/support/openmmlab.py tests/support/mmdetection3d.py
	rm -rf $@ $@.new
	OMP_NUM_THREADS=1 $(@D)/bin/python -I tests/support/openmmlab.py $@.new
	mv $@.new $@

# A compiled detectron2 to compare with, and a copy of its Python alone. It needs micromamba.
build/detectron2/ready:
	micromamba create --quiet --yes -p $(CURDIR)/$(@D) -c conda-forge python=3.12 'detectron2=0.6=cpu*'
	touch $@

build/detectron2/source: build/detectron2/ready
	mkdir -p $@
	cp -r $(@D)/lib/python3.12/site-packages/detectron2 $@
	rm $@/detectron2/_C.*

# It needs aarch64-linux-gnu-g++ and qemu-aarch64.
test-aarch64: build
	$(RUN) -m pytest -n auto tests/operators tests/robustness --platform aarch64 $(ARGS)

# New random calls each time, on the CPU and CUDA kernels under ASan and UBSan. EXAMPLES is how many.
# They are small, so the other tests of the CPU kernels run there too.
fuzz: build
	$(RUN) -m pytest -n auto tests/operators tests/kernels/test_large_nms.py --platform cpu_asan $(ARGS)
	$(RUN) -m pytest -n auto --long tests/robustness --platform cpu_asan --platform asan $(ARGS)
	$(RUN) -m pytest --long tests/robustness -k "test_jax_gives or test_stress" $(ARGS)

# Runs them, and stores their pictures in them. It needs the `notebooks` extra.
notebooks: build
	PYTHONPATH=$(CURDIR):$(CURDIR)/$(BUILD) $(PYTHON) -m jupyter execute --inplace notebooks/*.ipynb

# The manual as a site, in build/site. A broken link fails it.
docs:
	$(PYTHON) -m zensical build --strict

bench: build
	$(RUN) -m benchmarks $(ARGS)

# docs/testing_cuda.md has its options.
gpu-check:
	$(PYTHON) tests/gpu/check.py $(STAGES) $(if $(REHEARSE),--rehearse) \
	    $(if $(OUT),--out "$(OUT)") $(if $(MINUTES),--minutes $(MINUTES))

lint:
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PYTHON) -m mypy examples
	clang-format --dry-run --Werror $(CXX_SOURCES)

format:
	$(PYTHON) -m ruff check --fix-only --quiet .
	$(PYTHON) -m ruff format --quiet .
	clang-format -i $(CXX_SOURCES)
