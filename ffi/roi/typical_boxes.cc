#include "roi/typical_boxes.h"

#include <algorithm>

namespace xla_ops {
namespace {

AxisLoad load_of(float from, float to, int bins, float extent, int sampling_ratio) {
  const float low = lesser(from, to), high = greater(from, to);
  const float span = std::clamp(lesser(high, extent) - greater(low, 0.f) + 1.5f, 0.f, extent);
  float per_bin = lesser((high - low) / bins + 1.5f, span);
  if (sampling_ratio > 0) per_bin = lesser(per_bin, 2.f * sampling_ratio);
  return {span, per_bin, lesser(span, per_bin * bins)};
}

}  // namespace

TypicalBoxes::TypicalBoxes(const RoiProblem& problem, int sampling_ratio) {
  const int64_t taken = lesser<int64_t>(problem.boxes(), kMost);
  for (int64_t i = 0; i < taken; ++i) {
    const Box<float> box = read_box<float>(problem, i * problem.boxes() / taken);
    boxes_for_each_ = double(problem.boxes()) / taken;
    if (box.kind != BoxKind::kOnMap) continue;
    const FeatureMap& map = problem.maps[box.map];
    rows_[count_] = load_of(box.y1, box.y2, problem.pooled_height, map.height, sampling_ratio);
    columns_[count_++] = load_of(box.x1, box.x2, problem.pooled_width, map.width, sampling_ratio);
  }
}

}  // namespace xla_ops
