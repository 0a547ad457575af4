#include "roi/problem.h"

namespace xla_ops {
namespace {

struct ImageShape {
  int64_t count, channels, height, width;

  ImageShape(const Array& array, bool channels_last)
      : count(array.dim(-4)),
        channels(array.dim(channels_last ? -1 : -3)),
        height(array.dim(channels_last ? -3 : -2)),
        width(array.dim(channels_last ? -2 : -1)) {
    require(height >= 1 && width >= 1 && height * width <= kMaxExtent, "the height and width of ",
            array.name, " must be at least 1, and their product below 2^31, got shape ",
            array.shape);
  }

  void require_of(const Array& array, Shape batch, bool channels_last) const {
    if (channels_last)
      array.require_shape(batch, {count, height, width, channels});
    else
      array.require_shape(batch, {count, channels, height, width});
  }
};

void parse_scales(const Call& call, bool multiscale, RoiProblem& problem) {
  if (!multiscale) {
    problem.map_count = 1;
    problem.maps[0].scale = call.attribute<double>("spatial_scale");
    return;
  }
  const auto scales = call.attribute<std::span<const double>>("scales");
  const auto bounds = call.attribute<std::span<const double>>("area_bounds");
  require(scales.size() >= 1 && scales.size() <= kMaxMaps, "there must be 1 to ", kMaxMaps,
          " feature maps, got ", scales.size());
  require(bounds.size() == scales.size() + 1, "area_bounds must have one entry more than scales");
  problem.map_count = static_cast<int>(scales.size());
  for (size_t i = 0; i < scales.size(); ++i) problem.maps[i].scale = scales[i];
  for (size_t i = 0; i < bounds.size(); ++i) problem.area_bounds[i] = bounds[i];
}

}  // namespace

RoiProblem parse_roi_call(const Call& call, Direction direction, RoiOptions options) {
  const bool forward = direction == Direction::kForward;
  RoiProblem problem{};
  problem.channels_last = call.attribute<bool>("channels_last");
  problem.raise_on_bad_index = call.optional_attribute<bool>("raise_on_bad_index").value_or(false);
  problem.deterministic = call.optional_attribute<bool>("deterministic").value_or(false);
  problem.aligned = call.optional_attribute<bool>("aligned").value_or(false);
  const int64_t ratio = call.optional_attribute<int64_t>("sampling_ratio").value_or(0);
  require(ratio <= kMaxSamplingRatio, "sampling_ratio must be at most ", kMaxSamplingRatio,
          ", got ", ratio);
  problem.sampling_ratio = static_cast<int>(greater<int64_t>(ratio, 0));
  parse_scales(call, options.multiscale, problem);

  const Array rois = call.operand(0, "rois").require_float();
  const Shape batch = rois.batch(2);
  problem.roi_columns = options.rotated ? 6 : 5;
  rois.require_shape(batch, {rois.dim(-2), problem.roi_columns});
  require(rois.shape.elements() / problem.roi_columns <= kMaxExtent,
          "there must be fewer than 2^31 boxes");
  problem.rois = {rois.data, rois.dtype};
  problem.groups = batch.elements();
  problem.boxes_per_group = rois.dim(-2);

  const Array pooled =
      (forward ? call.result(0, "output") : call.operand(1, "grad")).require_float();
  require(rois.dtype != DType::kF64 || pooled.dtype == DType::kF64,
          "float64 rois need float64 features, got ", pooled.dtype);
  ImageShape pooled_shape(pooled, problem.channels_last);
  pooled_shape.count = problem.boxes_per_group;
  pooled_shape.require_of(pooled, batch, problem.channels_last);
  problem.dtype = pooled.dtype;
  problem.pooled = pooled.data;
  problem.pooled_channels = static_cast<int>(pooled_shape.channels);
  problem.pooled_height = static_cast<int>(pooled_shape.height);
  problem.pooled_width = static_cast<int>(pooled_shape.width);

  const int64_t channels =
      pooled_shape.channels * (options.position_sensitive ? problem.bins() : 1);
  for (int i = 0; i < problem.map_count; ++i) {
    const Array map = (forward ? call.operand(1 + i, "input") : call.result(i, "input gradient"))
                          .require_dtype(problem.dtype);
    ImageShape shape(map, problem.channels_last);
    if (i == 0) problem.images = shape.count;
    shape.count = problem.images;
    shape.channels = channels;
    shape.require_of(map, batch, problem.channels_last);
    problem.maps[i].data = map.data;
    problem.maps[i].height = static_cast<int>(shape.height);
    problem.maps[i].width = static_cast<int>(shape.width);
  }
  problem.channels = static_cast<int>(channels);
  problem.workspace =
      Workspace::after(call, (forward ? 1 : problem.map_count) + options.extra_results);
  return problem;
}

}  // namespace xla_ops
