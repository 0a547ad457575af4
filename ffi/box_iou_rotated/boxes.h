// Rotated boxes side by side, so that loops over them vectorise.
#pragma once

#include "box_iou_rotated/geometry.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// What `rotated_iou` reads of its second box.
template <typename T, int kCount>
struct RotatedRivals {
  T x[kCount], y[kCount], half_width[kCount], half_height[kCount], degrees[kCount], area[kCount];

  XLA_OPS_INLINE RotatedBox<T> get(int i) const {
    return {x[i], y[i], half_width[i], half_height[i], degrees[i], area[i], {}};
  }

  XLA_OPS_INLINE void set(int i, const RotatedBox<T>& box) {
    x[i] = box.x, y[i] = box.y, degrees[i] = box.degrees, area[i] = box.area;
    half_width[i] = box.half_width, half_height[i] = box.half_height;
  }

  // For a vector's worth of them.
  Vec<T> ious_with(const RotatedBox<T> box, int first) const {
    T ious[kLanes<T>];
    XLA_OPS_VECTORISE
    for (int i = 0; i < kLanes<T>; ++i) ious[i] = rotated_iou(box, get(first + i));
    return load(ious);
  }
};

// Calls use(i, box) for the `count` boxes, or footprints of 3-d boxes, at `index_of(i)`.
template <typename T, typename IndexOf, typename Use>
XLA_OPS_INLINE void read_rotated_boxes(const AnyFloats& boxes, int count, IndexOf index_of, Use use,
                                       bool is_3d = false) {
  constexpr int lanes = kLanes<T>;
  for (int first = 0; first < count; first += lanes) {
    const int size = lesser(lanes, count - first);
    T given[5][lanes] = {}, cos[lanes], sin[lanes];
    for (int i = 0; i < size; ++i) {
      const auto row = BoxRow<T>::read(boxes, index_of(first + i), is_3d);
      given[0][i] = row.x, given[1][i] = row.y, given[2][i] = row.width, given[3][i] = row.height;
      given[4][i] = row.degrees;
    }
    RotatedRivals<T, lanes> read;
    XLA_OPS_VECTORISE
    for (int i = 0; i < lanes; ++i) {
      const auto box = rotated_box(given[0][i], given[1][i], given[2][i], given[3][i], given[4][i]);
      read.set(i, box);
      cos[i] = box.rotation.cos, sin[i] = box.rotation.sin;
    }
    for (int i = 0; i < size; ++i) {
      RotatedBox<T> box = read.get(i);
      box.rotation = {cos[i], sin[i]};
      use(first + i, box);
    }
  }
}

XLA_OPS_END_ISA
