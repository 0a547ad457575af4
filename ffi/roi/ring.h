// NCHW kernels sweep down a map a few channels at a time. The rows that the current boxes need
// are kept transposed, with channels along vectors, in a ring that stays in cache.
#pragma once

#include "roi/planes.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// The pixels of a plane that its boxes touch, in tiles of one row by one vector.
template <typename T>
class Footprint {
 public:
  Footprint() = default;
  explicit Footprint(const FeatureMap& map)
      : width_(map.width),
        tiles_per_row_(ceil_div(width_, kLanes<T>)),
        touched_(tiles_per_row_ * map.height) {}

  void mark(int row, int tile) { touched_[row * tiles_per_row_ + tile] = 1; }

  // Calls visit(x, count, touched) on runs that cover the row.
  template <typename Visit>
  XLA_OPS_INLINE void for_each_run(int row, Visit visit) const {
    const uint8_t* flags = touched_.data() + row * tiles_per_row_;
    for (int64_t begin = 0, end; begin < tiles_per_row_; begin = end) {
      for (end = begin + 1; end < tiles_per_row_ && flags[end] == flags[begin];) ++end;
      const int64_t x = begin * kLanes<T>;
      visit(x, lesser<int64_t>(end * kLanes<T>, width_) - x, flags[begin] != 0);
    }
  }

 private:
  int width_ = 0;
  int64_t tiles_per_row_ = 0;
  std::vector<uint8_t> touched_;
};

template <typename T>
class Ring {
 public:
  // A pixel holds `depth` elements, a whole number of vectors.
  Ring(int rows, int width, int depth = kLanes<T>)
      : rows_(rows), depth_(depth), stride_(stride_for(width, depth)), data_(rows * stride_) {}

  static double bytes(int rows, int width, int depth = kLanes<T>) {
    return double(rows) * stride_for(width, depth) * sizeof(T);
  }

  int rows() const { return rows_; }
  T* row(int y) const { return data_.data() + y % rows_ * stride_; }

  // Brings in the touched pixels of rows up to `bottom`, which must not fall from call to call.
  void load_until(int bottom, FloatBuffer planes, const FeatureMap& map, int channels,
                  const Footprint<T>& footprint) {
    for (next_ = greater(next_, bottom - rows_ + 1); next_ <= bottom; ++next_) {
      footprint.for_each_run(next_, [&](int64_t x, int64_t count, bool touched) {
        for (int c = 0; touched && c < channels; c += kLanes<T>) {
          pack_planes(planes + (c * map.pixels() + int64_t{next_} * map.width + x), map.pixels(),
                      lesser(kLanes<T>, channels - c), count, row(next_) + x * depth_ + c, depth_);
        }
      });
    }
  }

 private:
  // An odd number of vectors spreads a column over the cache's sets.
  static int64_t stride_for(int width, int depth) { return int64_t{width} * depth | kLanes<T>; }

  int rows_, depth_, next_ = 0;
  int64_t stride_;
  Scratch<T> data_;
};

// A box's results are far from the last box's, and too few for the hardware to see a stream.
XLA_OPS_INLINE void prefetch_results(const void* results, int64_t bytes) {
  for (int64_t at = 0; at < lesser<int64_t>(bytes, 16 << 10); at += 64) prefetch(results, at);
}

XLA_OPS_END_ISA
