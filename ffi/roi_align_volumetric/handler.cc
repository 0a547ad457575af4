#include "roi_align_volumetric/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// Reads its sides, and checks the rest of its shape.
void parse_volume(const Array& array, Shape batch, int64_t count, const VolumeProblem& problem,
                  int (&sides)[3]) {
  double voxels = 1;
  for (int i = 0; i < 3; ++i) voxels *= sides[i] = array.dim(i - 3 - problem.channels_last);
  require(voxels >= 1 && voxels <= kMaxExtent / 2, "the sides of ", array.name,
          " must be at least 1, and their product below 2^30, got shape ", array.shape);
  if (problem.channels_last)
    array.require_shape(batch, {count, sides[0], sides[1], sides[2], problem.channels});
  else
    array.require_shape(batch, {count, problem.channels, sides[0], sides[1], sides[2]});
}

VolumeProblem parse(const Call& call, const Array& input, const Array& pooled) {
  VolumeProblem problem{};
  problem.channels_last = call.attribute<bool>("channels_last");
  problem.raise_on_bad_index = call.optional_attribute<bool>("raise_on_bad_index").value_or(false);
  problem.aligned = call.attribute<bool>("aligned");
  problem.spatial_scale = call.attribute<double>("spatial_scale");
  const int64_t ratio = call.attribute<int64_t>("sampling_ratio");
  require(ratio <= kMaxSamplingRatio, "sampling_ratio must be at most ", kMaxSamplingRatio,
          ", got ", ratio);
  problem.sampling_ratio = static_cast<int>(greater<int64_t>(ratio, 0));

  const Array rois = call.operand(0, "rois").require_float();
  const Shape batch = rois.batch(2);
  rois.require_shape(batch, {rois.dim(-2), 7});
  problem.rois = {rois.data, rois.dtype};
  problem.groups = batch.elements(), problem.boxes_per_group = rois.dim(-2);

  problem.dtype = pooled.require_float().dtype;
  input.require_dtype(problem.dtype);
  require(rois.dtype != DType::kF64 || problem.dtype == DType::kF64,
          "float64 rois need float64 features, got ", problem.dtype);
  problem.images = input.dim(-5), problem.channels = input.dim(problem.channels_last ? -1 : -4);
  parse_volume(input, batch, problem.images, problem, problem.sides);
  parse_volume(pooled, batch, problem.boxes_per_group, problem, problem.bins);
  require(int64_t{problem.channels} * problem.all_bins() <= kMaxExtent,
          "a box's result must have fewer than 2^31 elements");
  problem.input = input.data, problem.pooled = pooled.data;
  problem.workspace = Workspace::after(call, 1);
  return problem;
}

// (rois, input) -> (output)
VolumeAlign forward(const Call& call) {
  return {parse(call, call.operand(1, "input"), call.result(0, "output"))};
}

// (rois, grad) -> (the input's gradient)
VolumeAlignBackward backward(const Call& call) {
  return {parse(call, call.result(0, "input gradient"), call.operand(1, "grad"))};
}

const bool defined = define_target<forward>("xla_ops_roi_align_volumetric_v1") &&
                     define_target<backward>("xla_ops_roi_align_volumetric_backward_v1");

}  // namespace
}  // namespace xla_ops
