// Reads one box: which image and map it is on, and where. The same on every platform.
#pragma once

#include <cmath>

#include "roi/problem.h"

namespace xla_ops {

// For numbers that fit an int. The library's functions would be calls on the baseline processor.
template <typename T>
XLA_OPS_HOST_DEVICE int rounded_up(T value) {
  const int whole = static_cast<int>(value);
  return whole + (static_cast<T>(whole) < value);
}

// Halves go away from zero.
template <typename T>
XLA_OPS_HOST_DEVICE int rounded_to_nearest(T value) {
  const int whole = static_cast<int>(value);
  const T rest = value - static_cast<T>(whole);
  return whole + (rest >= T(0.5)) - (rest <= T(-0.5));
}

enum class BoxKind {
  kOnMap,
  kPadding,         // Gives zeros.
  kBadIndex,        // Gives NaN, or an error.
  kBadCoordinates,  // Gives NaN.
};

template <typename T>
struct Box {
  BoxKind kind;
  int map;
  int64_t image;     // Among the images of all groups.
  T x1, y1, x2, y2;  // Scaled to the map.

  // What every result of a box that is not on a map is.
  XLA_OPS_HOST_DEVICE T fill() const {
    return kind == BoxKind::kOnMap || kind == BoxKind::kPadding ? T(0) : kNaN<T>;
  }
};

template <typename T>
XLA_OPS_HOST_DEVICE Box<T> read_box(const RoiProblem& problem, int64_t index) {
  const auto column = [&](int i) { return problem.rois.get<T>(problem.roi_columns * index + i); };
  const auto within = [](T value, T limit) { return value >= -limit && value <= limit; };
  Box<T> box{BoxKind::kOnMap, 0, 0, column(1), column(2), column(3), column(4)};
  const auto all_within = [&](T limit) {
    return within(box.x1, limit) && within(box.y1, limit) && within(box.x2, limit) &&
           within(box.y2, limit);
  };
  const auto as = [&](BoxKind kind) { return box.kind = kind, box; };

  // The batch index is truncated toward zero.
  const T image = column(0);
  if (image > -2 && image <= -1) return as(BoxKind::kPadding);
  if (!(image > -1 && image < T(0x1p31)) || static_cast<int>(image) >= problem.images) {
    return as(BoxKind::kBadIndex);
  }
  const int group =
      problem.groups == 1 ? 0 : static_cast<int>(index) / static_cast<int>(problem.boxes_per_group);
  box.image = group * problem.images + static_cast<int>(image);

  if (problem.roi_columns == 6 && !within(column(5), std::numeric_limits<T>::max()))
    return as(BoxKind::kBadCoordinates);
  if (problem.map_count > 1) {
    if (!all_within(std::numeric_limits<T>::max())) return as(BoxKind::kBadCoordinates);
    const T area = rounded_product(box.x2 - box.x1, box.y2 - box.y1);
    int reached = 0;
    for (int i = 0; i <= problem.map_count; ++i) reached += area >= T(problem.area_bounds[i]);
    if (reached == 0 || reached > problem.map_count) return as(BoxKind::kPadding);
    box.map = reached - 1;
  }

  const T scale = static_cast<T>(problem.maps[box.map].scale);
  box.x1 = rounded_product(box.x1, scale);
  box.y1 = rounded_product(box.y1, scale);
  box.x2 = rounded_product(box.x2, scale);
  box.y2 = rounded_product(box.y2, scale);
  return all_within(T(0x1p24)) ? box : as(BoxKind::kBadCoordinates);
}

// Throws for the first box with a bad batch index, if the call asks for that.
template <typename T>
void check_batch_indices(const RoiProblem& problem) {
  if (!problem.raise_on_bad_index) return;
  for (int64_t i = 0; i < problem.boxes(); ++i) {
    const T image = problem.rois.get<T>(problem.roi_columns * i);
    if (image >= 0 && image + 1 <= T(lesser<int64_t>(problem.images, 1 << 23))) continue;
    require(read_box<T>(problem, i).kind != BoxKind::kBadIndex, "box ", i % problem.boxes_per_group,
            " has batch index ", image, ", but the batch size is ", problem.images,
            " (-1 marks padding)");
  }
}

}  // namespace xla_ops
