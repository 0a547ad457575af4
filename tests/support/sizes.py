"""Which of the three sizes runs each test. docs/testing.md says what they are for.

The sizes do not overlap: "quick" is the default, "ci" is what .ci/run adds to it, and "rest" is
what `make test-all` adds to both. A test that neither table below limits is quick.
"""

import collections
import hashlib
from fnmatch import fnmatch

SIZES = ("quick", "ci", "rest")
ALL = None

# For a test's cases on one platform: how many are quick, and how many are quick or in CI.
# Both frameworks call one handler, so PyTorch, which compiles nothing, visits the platforms.
PLATFORMS = {
    "torch-best": (ALL, ALL),
    "jax-best": (1, 4),
    "both-best": (1, ALL),
    "torch-cpu": (0, ALL),
    "torch-gpu*": (ALL, ALL),
    "jax-gpu*": (1, ALL),
    "torch-emulator": (0, ALL),
    "torch-emulator_deterministic_reversed": (0, ALL),
    "jax-emulator": (0, 1),
    "both-emulator_deterministic_reversed": (0, 1),
    "torch-asan": (0, 5),
    "torch-asan_deterministic": (0, 2),
    "torch-ptx": (0, 3),
    "torch-ptx_deterministic": (0, 1),
    "torch-aten": (0, 2),
    "portable-xla": (0, 1),
    "*": (0, 0),
}
# These raise before any handler, so once for each framework is enough.
RAISING_IN_PYTHON = ("test_bad_arguments*", "test_upright_boxes_are_refused")

# The same two limits for costly tests, by the first pattern that fits. In place of a number, a
# list of patterns names the cases.
TESTS = {
    "accelerate/test_compiler.py::test_inductors_*": (0, 0),
    "accelerate/test_compiler.py::test_a_compiled_*": (1, ALL),
    "accelerate/test_compiler.py::test_switching_*": (0, ALL),
    "accelerate/test_mmcv.py::test_results_*": (12, ALL),
    "accelerate/test_other_nms.py::*": (0, 0),
    "accelerate/test_detectron2.py::test_the_package_*": (0, 0),
    "accelerate/test_detectron2.py::test_layers_*": (0, ALL),
    "accelerate/test_openmmlab.py::*": (0, 0),
    "accelerate/test_mmcv.py::test_a_compiled_soft_*": (0, ALL),
    "accelerate/test_launcher.py::test_jax_variables_*": (0, 1),
    "accelerate/test_launcher.py::test_forked_*": (0, ALL),
    "accelerate/test_launcher.py::test_the_command_covers_*": (0, ["script"]),
    "accelerate/test_launcher.py::test_the_command_runs_*": (0, ["torch"]),
    "accelerate/test_switching.py::test_a_compiled_*": (0, ALL),
    "accelerate/test_torchvision.py::test_detectors_*": (0, 1),
    "accelerate/test_torchvision.py::test_a_detector_*": (0, 0),
    "accelerate/test_transformers.py::test_outputs_*": (["deformable_detr"], ALL),
    "accelerate/test_transformers.py::test_every_*": (0, ALL),
    "accelerate/test_ultralytics.py::*": (0, ALL),
    "bridge/test_backend.py::test_our_*": (ALL, ALL),
    "bridge/test_backend.py::*": (0, ALL),
    "bridge/test_checks.py::test_a_failed_check": (3, ALL),
    "bridge/test_checks.py::test_a_label_*": (0, ALL),
    "bridge/test_fixed_shape.py::test_compiled_*": (0, 0),
    "bridge/test_fixed_shape.py::test_a_compiled_*": (0, ALL),
    "bridge/test_fixed_shape.py::test_onnx_*": (0, ["SSD"]),
    "bridge/test_fixed_shape.py::test_jit_and_vmap": (0, ["MaskRCNN"]),
    "bridge/test_fixed_shape.py::test_sharded": (0, 0),
    "bridge/test_fixed_shape_changes.py::test_detecting_*": (["eager"], ALL),
    "bridge/test_fixed_shape_loss.py::test_compiled_*": (0, 0),
    "bridge/test_fixed_shape_loss.py::test_so_it_does_in_jax": (0, ALL),
    "bridge/test_fixed_shape_loss.py::test_jit_and_grad": (0, ["FCOS-1"]),
    "bridge/test_from_jax.py::test_inside_compile": (0, 0),
    "bridge/test_from_jax.py::test_transforms": (2, ALL),
    "bridge/test_from_flax.py::test_checkpoint_*": (1, ALL),
    "bridge/test_from_flax.py::test_dropout_*": (0, ALL),
    "bridge/test_linalg.py::test_values_and_gradients": (3, ALL),
    "bridge/test_linalg.py::test_bad_values_raise": (1, ALL),
    "bridge/test_linalg.py::test_the_back_end_*": (0, ALL),
    "bridge/test_idioms.py::test_an_idiom": (3, ALL),
    "bridge/test_idioms.py::test_resizing": (0, 4),
    "bridge/test_idioms.py::test_verify_names_*": (1, ALL),
    "bridge/test_idioms.py::*": (0, ALL),
    "bridge/test_lowerings.py::test_values_and_gradients": (0, 60),
    "bridge/test_lowerings.py::test_random_*": (2, ALL),
    "bridge/test_own_derivatives.py::test_a_function_within_a_branch*": (0, 1),
    "bridge/test_families.py::test_a_family": (0, ["gpt2"]),
    "bridge/test_families.py::*": (0, 0),
    "bridge/test_models.py::*": (["unet"], ["resnet"]),
    "bridge/test_objects.py::test_decoding_*": (0, ALL),
    "bridge/test_own_derivatives.py::test_values_*": (3, ALL),
    "bridge/test_programs.py::test_a_random_program": (0, 12),
    "bridge/test_programs.py::*": (0, 10),
    "bridge/test_to_jax.py::test_our_operators_*": (3, ALL),
    "cuda_emulator/test_races.py::test_a_case_fails_*": (0, 0),
    "cuda_emulator/*": (0, ALL),
    "device/test_processes.py::test_with_the_device_registered": (["quick"], ["ci"]),
    "device/test_processes.py::test_two_processes_*": (0, 0),
    "device/test_processes.py::*": (0, 1),
    "device/registered/test_as_eager.py::test_a_random_program": (0, 6),
    "device/registered/test_as_eager.py::test_edge_values": (0, 6),
    "device/registered/test_as_eager.py::test_numbers_*": (1, 8),
    "device/registered/test_as_eager.py::test_the_jax_back_end_*": (0, ALL),
    "device/registered/test_operator_samples.py::*": (0, 12),
    "device/registered/test_tensors.py::test_random_chains_*": (1, 4),
    "device/registered/test_training.py::test_our_operators_*": (2, 6),
    "device/registered/test_training.py::test_the_examples_*": (ALL, ALL),
    "device/registered/test_training.py::*": (0, 1),
    "ffi_call/test_other_projects.py::test_no_backend_*": (0, ALL),
    "ffi_call/test_other_projects.py::test_compile_*": (0, ALL),
    "ffi_call/test_whole_api.py::*": (0, ALL),
    "gpu/test_main_job.py::*": (0, ALL),
    "operators/test_grid_sample.py::test_onnx_*": (["2-nearest"], ["2-bilinear", "*-nearest"]),
    "operators/test_int_products.py::test_long_sums_wrap": (1, 1),
    "operators/test_roi_align.py::test_half_types_are_summed_*": (2, 2),
    "ptx_interpreter/test_work.py::test_atomics_*": (0, 0),
    "ptx_interpreter/*": (0, ALL),
    "released/test_cuda_programs.py::*": (0, ["*16-NCHW-deterministic", "*float32-NCHW", ""]),
    "released/test_runtime_programs.py::*": (0, ALL),
    "robustness/test_any_input.py::test_public_functions": (4, 6),
    "robustness/test_any_input.py::test_raw_*": (2, 12),
    "robustness/test_any_input.py::test_jax_*": (1, 6),
    "robustness/test_stress.py::test_nothing_leaks": (0, 0),
    "robustness/test_stress.py::*": (0, 3),
    "test_changing_the_import.py::test_a_stock_*": (0, ALL),
    "test_cpu_kernels.py::test_roi_align_gives_*": (2, ALL),
    "test_cpu_kernels.py::test_large_clouds_*": (2, ALL),
    "test_cpu_methods.py::test_nms_*": (4, 12),
    "test_decomp.py::test_an_exported_program_*": (2, 5),
    "test_decomp.py::test_backward_*": (1, 4),
    "test_decomp.py::test_gradients_pass_*": (0, ["roi_align", "padded_soft_nms"]),
    "test_decomp.py::test_a_decomposed_*": (0, 1),
    "test_decomp.py::test_importing_*": (0, ALL),
    "test_demo.py::test_a_pretrained_*": (0, 0),
    "test_demo.py::test_a_model_*": (0, 0),
    "test_demo.py::test_an_image_of_any_size": (0, ALL),
    "test_docs.py::test_examples_run": (["README.md"], ["*.md"]),
    "test_examples.py::test_mask_rcnn_*": (0, 0),
    "test_examples.py::test_pointnet_*": (0, 0),
    "test_examples.py::test_two_*": (0, 0),
    "test_examples.py::test_detr_*": (0, 0),
    "test_generic_node.py::test_the_node_*": (1, 3),
    "test_generic_node.py::test_onnx_*": (0, ALL),
    "test_installation.py::test_jax_beside_*": (["by default"], ALL),
    "test_extend.py::test_a_complex_*": (0, ALL),
    "test_extend.py::test_sharding": (0, ALL),
    "test_extend.py::test_two_results_*": (0, ALL),
    "test_extend.py::test_pytorch_may_*": (0, ALL),
    "test_onnx.py::test_every_operator_*": (["roi_align", "padded_nms"], 4),
    "test_onnx.py::test_the_tables": (ALL, ALL),
    "test_onnx.py::test_preserved_operators_*": (ALL, ALL),
    "test_onnx.py::test_torchvisions_operators": (0, 0),
    "test_onnx.py::test_bfloat16_*": (0, ["roi_align"]),
    "test_onnx.py::test_nor_*": (0, 0),
    "test_onnx.py::test_bo*": (0, 0),
    "test_onnx.py::*": (0, 1),
    "test_out_dtype.py::test_every_pair_*": (1, 4),
    "test_out_dtype.py::test_asking_for_a_gradient_raises": (0, ALL),
    "test_out_dtype.py::test_it_traces_*": (1, 3),
    "test_reference.py::test_its_example_runs": (3, ALL),
    "test_requirements.py::*": (1, 2),
    "test_runtimes.py::test_the_program_*": (0, 0),
    "test_runtimes.py::test_the_manuals_*": (0, 0),
    "test_runtimes.py::test_libtorchs_*": (0, 0),
    "test_runtimes.py::test_what_accelerate_*": (0, ["deformable_detr"]),
    "test_runtimes.py::test_another_*": (0, ["onnxruntime"]),
    "test_runtimes.py::test_torchvisions_detectors_*": (0, ["onnxruntime-MaskRCNN"]),
    "test_runtimes.py::test_torchvisions_*": (0, ["openvino"]),
    "test_runtimes.py::test_ultralytics_*": (0, ["openvino-options0"]),
    "test_runtimes.py::test_a_convolution_*": (0, 0),
    "test_runtimes.py::*": (0, ALL),
    "test_torch_ops.py::test_needs_no_jax_*": (0, ALL),
    "transforms/test_jax_transforms.py::test_jit_scan_*": (3, ALL),
    "transforms/test_jax_transforms.py::test_both_modes_*": (1, 2),
    "transforms/test_jax_transforms.py::test_reverse_mode_*": (1, 2),
    "transforms/test_jax_transforms.py::*": (1, 2),
    "transforms/test_meshes.py::test_a_function_*": (["balanced_sample"], ALL),
    "transforms/test_meshes.py::test_set_loss_*": (["shard_map"], ALL),
    "transforms/test_meshes.py::test_a_converted_*": (0, ALL),
    "transforms/test_solvers.py::*": (1, ALL),
    "transforms/test_sharding.py::*": (1, 10),
    "transforms/test_torch_transforms.py::test_compile_on_inductor_*": (0, 2),
    "transforms/test_torch_transforms.py::test_opcheck": (1, 8),
    "transforms/test_torch_transforms.py::test_third_*": (1, 3),
    "transforms/test_torch_transforms.py::test_export_*": (2, ALL),
    "transforms/test_torch_transforms.py::test_f*": (2, ALL),
}


def _first_fitting(table, name):
    return next((limits for pattern, limits in table.items() if fnmatch(name, pattern)), (ALL, ALL))


def _smallest_size(case, rank, limits):
    def holds(limit):
        if isinstance(limit, list):
            return any(fnmatch(case, pattern) for pattern in limit)
        return limit is ALL or rank < limit

    return next((size for size, limit in enumerate(limits) if holds(limit)), 2)


def sizes_of(tests):
    """For each (`file::function`, case, platform or None), the name of its size."""
    groups = collections.defaultdict(list)
    for test in tests:
        groups[test[0], test[2]].append(test)
    sizes = {}
    for (name, platform), group in groups.items():
        limits = [_first_fitting(TESTS, name)]
        if platform and any(fnmatch(name, f"*::{raising}") for raising in RAISING_IN_PYTHON):
            limits.append((ALL, ALL) if platform.endswith("-best") else (0, 0))
        elif platform:
            limits.append(_first_fitting(PLATFORMS, platform))
        # By a hash, so that tests of the same cases take different ones, and a new case moves few.
        group.sort(key=lambda test: hashlib.sha256(repr(test).encode()).digest())
        for rank, test in enumerate(group):
            sizes[test] = SIZES[max(_smallest_size(test[1], rank, pair) for pair in limits)]
    return sizes


def idle_patterns(names):
    """Those of TESTS that decide for none of these tests."""
    used = {next((pattern for pattern in TESTS if fnmatch(name, pattern)), None) for name in names}
    return [pattern for pattern in TESTS if pattern not in used]
