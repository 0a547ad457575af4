// The samples of one tile: runtime/bilinear.h a vector of pixels at a time, and their values.
#pragma once

#include "deform_conv2d/bordered_maps.h"

XLA_OPS_BEGIN_ISA

// One tap of one offset group, for a vector of neighbouring output pixels.
template <typename T>
struct alignas(kVectorBytes) Samples {
  T weights[4][kLanes<T>];  // Of the corners in row-major order, with the mask folded in.
  T y_fraction[kLanes<T>], x_fraction[kLanes<T>], mask[kLanes<T>];
  int32_t cell[kLanes<T>];  // The top left corner, in a BorderedPlane.
};

// The samples of one offset group lie by vector of pixels, then by tap.
template <typename T>
int64_t sample_count(const DeformProblem& problem, int tile_size) {
  return ceil_div(tile_size, kLanes<T>) * problem.taps();
}

// A tile's offsets and masks, from which each offset group's samples are worked out.
template <typename T>
class TileOffsets {
  static constexpr int lanes = kLanes<T>;

 public:
  static int64_t mask_channels(const DeformProblem& problem) {
    return int64_t{problem.offset_groups} * problem.taps();
  }

  TileOffsets(const DeformProblem& problem, Tile tile)
      : problem_(problem),
        size_(tile.size),
        stride_(padded_stride<T>(tile.size)),
        memory_((3 * mask_channels(problem) + 2) * stride_) {
    const int64_t channels = mask_channels(problem);
    // The lanes past the tile's end are worked out too, and never used.
    for (int64_t row = 0; row < 3 * channels + 2; ++row) {
      store(memory_.data() + row * stride_ + (size_ - 1) / lanes * lanes, Vec<T>{});
    }
    int y = tile.first / problem.x.out_extent, x = tile.first % problem.x.out_extent;
    for (int i = 0; i < size_; ++i) {
      memory_[i] = problem.y.tap_position(y, 0);
      memory_[stride_ + i] = problem.x.tap_position(x, 0);
      if (++x == problem.x.out_extent) x = 0, ++y;
    }
    TileMatrix<T>{problem, tile, 2 * channels, Order::kChannelMajor, offsets(), stride_}.read(
        problem.operands.offset);
    if (!problem.has_mask) return;
    TileMatrix<T>{problem, tile, channels, Order::kChannelMajor, masks(), stride_}.read(
        problem.operands.mask);
  }

  void locate(int offset_group, Samples<T>* samples) const {
    const BorderedPlane plane(problem_);
    const Vec<T> height = splat<T>(plane.height), width = splat<T>(plane.width), zero{};
    const auto floor = [](Vec<T> at) __attribute__((always_inline)) {
      const Vec<T> whole = __builtin_convertvector(__builtin_convertvector(at, Ints<T>), Vec<T>);
      return whole > at ? whole - 1 : whole;
    };
    for (int first = 0; first < size_; first += lanes) {
      int64_t channel = int64_t{offset_group} * problem_.taps();
      for (int i = 0; i < problem_.y.kernel; ++i) {
        for (int j = 0; j < problem_.x.kernel; ++j, ++channel, ++samples) {
          const T* offset = offsets() + 2 * channel * stride_ + first;
          Vec<T> y = (load(&memory_[first]) + T(i * problem_.y.dilation)) + load(offset);
          Vec<T> x = (load(&memory_[stride_ + first]) + T(j * problem_.x.dilation)) +
                     load(offset + stride_);
          const Vec<T> far_fraction = y == y ? (x == x ? zero : x) : y;
          // What is not near the map, NaN included, moves to the cell that is all border.
          y = y >= -1 ? (y < height ? y : height) : height;
          y = x >= -1 ? (x < width ? y : height) : height;
          x = y < height ? x : zero - 1;
          const Vec<T> top = floor(y), left = floor(x);
          const Vec<T> down = y < height ? y - top : far_fraction;
          const Vec<T> across = y < height ? x - left : far_fraction;
          const Vec<T> mask =
              problem_.has_mask ? load(masks() + channel * stride_ + first) : zero + 1;
          const Vec<T> upper = (1 - down) * mask, lower = down * mask;
          store(samples->weights[0], upper * (1 - across));
          store(samples->weights[1], upper * across);
          store(samples->weights[2], lower * (1 - across));
          store(samples->weights[3], lower * across);
          store(samples->y_fraction, down);
          store(samples->x_fraction, across);
          store(samples->mask, mask);
          const Ints<T> cell = (__builtin_convertvector(top, Ints<T>) + 1) * plane.pitch +
                               __builtin_convertvector(left, Ints<T>) + 1;
          memcpy(samples->cell, &cell, sizeof cell);
        }
      }
    }
  }

 private:
  // After two rows with the first tap's y and x.
  T* offsets() const { return memory_.data() + 2 * stride_; }
  T* masks() const { return offsets() + 2 * mask_channels(problem_) * stride_; }

  const DeformProblem& problem_;
  int size_;
  int64_t stride_;
  Scratch<T> memory_;
};

// One slice of one tile, as columns: a row for each pixel, holding each tap's channels in turn.
template <typename T>
struct Columns {
  const Samples<T>* samples;
  int pixels, taps, width, pitch;

  Columns(const DeformProblem& problem, const Samples<T>* samples, Tile tile, const Slice& slice)
      : samples(samples),
        pixels(tile.size),
        taps(problem.taps()),
        width(slice.width),
        pitch(BorderedPlane(problem).pitch) {}

  // A narrow slice's last vector runs past its row's end.
  static int64_t stride_for(int64_t taps, int width) {
    return padded_stride<T>(taps * width + round_up(width, kLanes<T>) - width);
  }
  int64_t stride() const { return stride_for(taps, width); }
  int64_t length() const { return int64_t{taps} * width; }

  // Calls visit(samples, lane, the sample's place in the columns, its top left corner's in a
  // slice of BorderedMaps), with the taps of each pixel in rising order.
  template <typename Visit>
  XLA_OPS_INLINE void for_each_sample(Visit visit) const {
    const int64_t row_stride = stride(), step = width;
    for (int first = 0; first < pixels; first += kLanes<T>) {
      const int count = lesser(kLanes<T>, pixels - first);
      for (int tap = 0; tap < taps; ++tap) {
        const Samples<T>& group = samples[int64_t{first / kLanes<T>} * taps + tap];
        int64_t place = first * row_stride + tap * step;
        for (int lane = 0; lane < count; ++lane, place += row_stride) {
          visit(group, lane, place, group.cell[lane] * step);
        }
      }
    }
  }

  // Stores whole vectors: what spills over a tap's channels is overwritten by the next tap.
  void gather(const T* map, T* columns) const {
    const int64_t right = width, below = int64_t{pitch} * width;
    const auto run = [&](auto channels) {
      for_each_sample([=](const Samples<T>& group, int lane, int64_t place,
                          int64_t cell) __attribute__((always_inline)) {
        const Vec<T> w0 = splat(group.weights[0][lane]), w1 = splat(group.weights[1][lane]);
        const Vec<T> w2 = splat(group.weights[2][lane]), w3 = splat(group.weights[3][lane]);
        for (int c = 0; c < channels; c += kLanes<T>) {
          const T* corner = map + cell + c;
          Vec<T> value = mul_add(w1, load(corner + right), w0 * load(corner));
          value = mul_add(w2, load(corner + below), value);
          store(columns + place + c, mul_add(w3, load(corner + below + right), value));
        }
      });
    };
    if (width == kMaxSliceWidth)
      run(std::integral_constant<int, kMaxSliceWidth>());
    else if (width <= kLanes<T>)
      run(std::integral_constant<int, 1>());
    else
      run(width);
  }
};

XLA_OPS_END_ISA
