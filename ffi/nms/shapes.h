// What CPU suppression needs to know of a kind of box: how to read some, and how to test one
// against a block of kept ones.
#pragma once

#include <algorithm>

#include "box_iou_rotated/boxes.h"
#include "nms/geometry.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kBlockSize = 16;

template <typename T>
struct Bounded {
  Corners<T> bounds;
  T area;
};

// The upright bounds of a block's boxes.
template <typename T>
struct BlockBounds {
  T x1[kBlockSize], y1[kBlockSize], x2[kBlockSize], y2[kBlockSize];
  T area[kBlockSize];  // NaN in unused places, which so drop nothing.

  XLA_OPS_INLINE void clear() {
    for (int i = 0; i < kBlockSize; i += kLanes<T>) {
      for (T* field : {x1, y1, x2, y2}) store(field + i, Vec<T>{});
      store(area + i, splat(kNaN<T>));
    }
  }

  XLA_OPS_INLINE void set(int i, const Bounded<T>& box) {
    x1[i] = box.bounds.x1, y1[i] = box.bounds.y1, x2[i] = box.bounds.x2, y2[i] = box.bounds.y2;
    area[i] = box.area;
  }

  XLA_OPS_INLINE Vec<T> overlaps(int i, const Corners<T>& box) const {
    const Vec<T> width =
        lane_min(load(x2 + i), splat(box.x2)) - lane_max(load(x1 + i), splat(box.x1));
    const Vec<T> height =
        lane_min(load(y2 + i), splat(box.y2)) - lane_max(load(y1 + i), splat(box.y1));
    return lane_max(width, Vec<T>{}) * lane_max(height, Vec<T>{});
  }
};

template <typename Real>
struct Upright {
  using T = Real;
  using Box = Bounded<T>;

  // What rounding may add to an IoU, and whether KeptBoxes may file a shrunk form.
  static constexpr T kMargin = 1e-5;
  static constexpr bool kFillsItsBounds = true;
  static constexpr T kBoxesAcrossACell = 4;

  XLA_OPS_INLINE static void read(const AnyFloats& boxes, const int64_t* indices, int count,
                                  Box* to) {
    for (int i = 0; i < count; ++i) {
      to[i].bounds = read_corners<T>(boxes, indices[i]);
      to[i].area = to[i].bounds.area();
    }
  }

  XLA_OPS_INLINE static bool is_inert(const Box& box, T threshold) {
    return xla_ops::is_inert(box.bounds, threshold);
  }

  struct Block : BlockBounds<T> {
    // A bit for each box whose IoU with this one is above the threshold.
    XLA_OPS_INLINE uint32_t hits(const Box& box, T threshold) const {
      uint32_t found = 0;
      XLA_OPS_UNROLL
      for (int i = 0; i < kBlockSize; i += kLanes<T>) {
        const Vec<T> overlap = this->overlaps(i, box.bounds);
        const Vec<T> iou = overlap / (load(this->area + i) + box.area - overlap);
        found |= lanes_above(iou, splat(threshold)) << i;
      }
      return found;
    }
  };
};

// It is filed by its base. The IoU of two bases is at least that of their boxes.
template <typename Real>
struct Volumetric : Upright<Real> {
  using T = Real;

  // Its `area` is the volume if that is less, since either can be too small to trust.
  struct Box : Bounded<T> {
    T z1, z2, volume;
  };

  static constexpr T kBoxesAcrossACell = 2;

  XLA_OPS_INLINE static void read(const AnyFloats& boxes, const int64_t* indices, int count,
                                  Box* to) {
    for (int i = 0; i < count; ++i) {
      const Cuboid<T> box = read_cuboid<T>(boxes, indices[i]);
      to[i] = {{box.base, lesser(box.base.area(), box.volume())}, box.z1, box.z2, box.volume()};
    }
  }

  XLA_OPS_INLINE static bool is_inert(const Box& box, T threshold) {
    if (threshold < 0) return box.volume != box.volume;
    return xla_ops::is_inert(box.bounds, threshold) ||
           !(box.volume > 0 && box.volume < kInfinity<T>);
  }

  // Its `area` holds the volumes.
  struct Block : BlockBounds<T> {
    T z1[kBlockSize], z2[kBlockSize];

    XLA_OPS_INLINE void clear() {
      BlockBounds<T>::clear();
      for (int i = 0; i < kBlockSize; i += kLanes<T>)
        store(z1 + i, Vec<T>{}), store(z2 + i, Vec<T>{});
    }

    XLA_OPS_INLINE void set(int i, const Box& box) {
      BlockBounds<T>::set(i, {box.bounds, box.volume});
      z1[i] = box.z1, z2[i] = box.z2;
    }

    XLA_OPS_INLINE uint32_t hits(const Box& box, T threshold) const {
      uint32_t found = 0;
      XLA_OPS_UNROLL
      for (int i = 0; i < kBlockSize; i += kLanes<T>) {
        const Vec<T> depth =
            lane_min(load(z2 + i), splat(box.z2)) - lane_max(load(z1 + i), splat(box.z1));
        const Vec<T> overlap = this->overlaps(i, box.bounds) * lane_max(depth, Vec<T>{});
        const Vec<T> iou = overlap / (load(this->area + i) + box.volume - overlap);
        found |= lanes_above(iou, splat(threshold)) << i;
      }
      return found;
    }
  };
};

template <typename Real>
struct Rotated {
  using T = Real;

  struct Box : Bounded<T> {
    RotatedBox<T> exact;
  };

  static constexpr T kMargin = 1e-3;
  static constexpr bool kFillsItsBounds = false;
  static constexpr T kBoxesAcrossACell = 2;

  static void read(const AnyFloats& boxes, const int64_t* indices, int count, Box* to) {
    read_rotated_boxes<T>(
        boxes, count, [&](int i) { return indices[i]; },
        [&](int i, const RotatedBox<T>& box) {
          constexpr T rounding = 8 * std::numeric_limits<T>::epsilon();
          const T dx = box.x_reach() + std::abs(box.x) * rounding;
          const T dy = box.y_reach() + std::abs(box.y) * rounding;
          // Finite, and far enough from the limit that their differences are too.
          const auto at = [](T value) {
            return std::clamp(value, std::numeric_limits<T>::lowest() / 4,
                              std::numeric_limits<T>::max() / 4);
          };
          to[i] = {{{at(box.x - dx), at(box.y - dy), at(box.x + dx), at(box.y + dy)}, box.area},
                   box};
        });
  }

  XLA_OPS_INLINE static bool is_inert(const Box& box, T threshold) {
    return threshold < 0 ? box.area != box.area : !(threshold < 1 && box.area > 0);
  }

  struct Block : BlockBounds<T> {
    RotatedRivals<T, kBlockSize> exact;

    XLA_OPS_INLINE void clear() { BlockBounds<T>::clear(), exact = {}; }
    XLA_OPS_INLINE void set(int i, const Box& box) {
      BlockBounds<T>::set(i, box), exact.set(i, box.exact);
    }

    // Those whose form, shrunk as in kept_boxes.h, can still reach into this box.
    XLA_OPS_INLINE uint32_t near_enough(int i, const RotatedBox<T>& box, T threshold) const {
      const Vec<T> dx = load(exact.x + i) - box.x, dy = load(exact.y + i) - box.y;
      const Vec<T> along = dx * box.rotation.cos - dy * box.rotation.sin;
      const Vec<T> across = dx * box.rotation.sin + dy * box.rotation.cos;
      const T spare = 1 - 2 * (threshold - kMargin);
      const Vec<T> slack =
          greater(spare, T(0)) * (load(exact.half_width + i) + load(exact.half_height + i));
      return lanes_above(slack + box.half_width * (1 + kMargin), lane_max(along, -along)) &
             lanes_above(slack + box.half_height * (1 + kMargin), lane_max(across, -across));
    }

    // Clips only where the areas and the bounds leave room for a hit.
    XLA_OPS_INLINE uint32_t hits(const Box& box, T threshold) const {
      uint32_t found = 0;
      for (int i = 0; i < kBlockSize; i += kLanes<T>) {
        const Vec<T> areas = load(this->area + i);
        const Vec<T> most =
            lane_min(this->overlaps(i, box.bounds), lane_min(areas, splat(box.area)));
        const Vec<T> both = lane_max(splat(std::numeric_limits<T>::min()), areas - most + box.area);
        uint32_t possible = lanes_above(most / both, splat(threshold * (1 - kMargin)));
        if (possible != 0 && threshold > 0) possible &= near_enough(i, box.exact, threshold);
        if (possible != 0)
          found |= (possible & lanes_above(exact.ious_with(box.exact, i), splat(threshold))) << i;
      }
      return found;
    }
  };
};

XLA_OPS_END_ISA
