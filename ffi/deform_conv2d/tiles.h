// How the CPU kernels cut a call up: channels into slices, and output pixels into tiles.
#pragma once

#include <vector>

#include "deform_conv2d/problem.h"
#include "runtime/gemm.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// Neighbouring input channels of one offset group. They are of one weight group, or are several
// whole ones that fit a vector.
struct Slice {
  int first, width, group, groups, offset_group;
};

inline constexpr int kMaxSliceWidth = 32;

template <typename T>
std::vector<Slice> slices_of(const DeformProblem& problem) {
  std::vector<Slice> slices;
  const int each = problem.group_channels,
            per_offset_group = problem.channels() / problem.offset_groups;
  for (int first = 0; first < problem.channels(); first += slices.back().width) {
    const int left = per_offset_group - first % per_offset_group;
    const int fitting = lesser(kLanes<T> / greater(each, problem.group_outputs), left / each);
    const int groups = first % each == 0 ? greater(fitting, 1) : 1;
    const int width = lesser(lesser(groups * each - first % each, left), kMaxSliceWidth);
    slices.push_back({first, width, first / each, groups, first / per_offset_group});
  }
  return slices;
}

// A run of output pixels of one image, which is counted over all batches.
struct Tile {
  int64_t image, first;
  int size;
};

// Cuts some images into tiles of one size, at most `most` and near-equal.
struct Tiling {
  int64_t first_image, images, pixels;
  int size;

  Tiling(const DeformProblem& problem, int64_t first_image, int64_t images, int64_t most)
      : first_image(first_image),
        images(images),
        pixels(problem.out_pixels()),
        size(round_up(ceil_div(pixels, ceil_div(pixels, most)), kGemmRows)) {}

  int64_t per_image() const { return ceil_div(pixels, size); }
  int64_t count() const { return images * per_image(); }
  Tile operator[](int64_t i) const {
    const int64_t first = i % per_image() * size;
    return {first_image + i / per_image(), first, int(lesser<int64_t>(size, pixels - first))};
  }
};

enum class Order { kPixelMajor, kChannelMajor };

// A tile of a map at the output's resolution, as a matrix in the compute type.
template <typename T>
struct TileMatrix {
  const DeformProblem& problem;
  Tile tile;
  int64_t channels;
  Order order;
  T* data;
  int64_t stride;

  void read(const FloatBuffer& map) const { copy<true>(map); }
  void write(const FloatBuffer& map) const { copy<false>(map); }

 private:
  template <bool Reading>
  void copy(const FloatBuffer& map) const {
    const bool last = problem.channels_last;
    const int64_t pixels = problem.out_pixels(), map_stride = last ? channels : pixels;
    const int64_t lines = last ? tile.size : channels, length = last ? channels : tile.size;
    with_elements<T>(map, [&](auto* start) {
      start += tile.image * channels * pixels + tile.first * (last ? channels : 1);
      if (last != (order == Order::kPixelMajor)) {
        if constexpr (Reading)
          transpose_matrix(start, map_stride, data, stride, lines, length);
        else
          transpose_matrix(data, stride, start, map_stride, length, lines);
        return;
      }
      for (int64_t i = 0; i < lines; ++i) {
        if constexpr (Reading)
          convert(start + i * map_stride, data + i * stride, length);
        else
          convert(data + i * stride, start + i * map_stride, length);
      }
    });
  }
};

XLA_OPS_END_ISA
