// deform_conv2d as one matrix product for each group of each batch. The left matrix, the columns,
// has a row for each output pixel of each image, which holds each tap's channels in turn. It is
// never stored: the kernels sample a panel of it at a time.
#pragma once

#include "deform_conv2d/problem.h"
#include "runtime/launch.cuh"
#include "runtime/product.cuh"

namespace xla_ops {

// Where one tap of one offset group samples for one row.
template <typename T>
struct alignas(16) Spot {
  // Where no corner is on the map. A spot that is not near the map is moved here, unless it is NaN.
  static constexpr T kAway = -2;

  T y = kAway, x = kAway, mask = 0;
  int image = 0;  // Within its batch.
};

// One column of a group's matrix.
struct Column {
  int channel;  // Of the input.
  int sample;   // offset_group * taps + tap, as the mask's channels are numbered.
};

struct Columns : DeformProblem {
  const void* input;  // With channels last, in the stored type of the product.
  const void* spots;  // [batches, samples, rows]
  int64_t rows;       // In one batch.
  int depth, samples;
  // Worked out once, since the kernels have no registers to keep them in.
  int input_pixels, input_channels;
  int64_t to_row_below;
  Divisor by_group_channels, by_offset_group_channels;
  // The largest power of two such that aligned runs of as many columns share a spot, and lie side
  // by side in the input.
  int run;
  bool packed;  // Whether 16 bytes of a row can be sampled at once.

  __device__ Column column(int group, int index) const {
    const int tap = by_group_channels.quotient(index);
    const int channel = group * group_channels + (index - tap * group_channels);
    return {channel, by_offset_group_channels.quotient(channel) * taps() + tap};
  }

  template <typename T>
  __device__ const Spot<T>* spots_of(int64_t batch, int sample) const {
    return static_cast<const Spot<T>*>(spots) + (batch * samples + sample) * rows;
  }

  // Where a channel of a batch starts in an array shaped as the input, with channels last.
  __device__ int64_t origin(int64_t batch, int channel) const {
    return batch * images * input_pixels * input_channels + channel;
  }

  // Where an element lies in an array of `channels` that has the output's size and layout.
  __device__ int64_t place(int64_t image, int64_t pixel, int channel, int channels) const {
    return channels_last ? (image * out_pixels() + pixel) * channels + channel
                         : (image * channels + channel) * out_pixels() + pixel;
  }
};

// The four pixels around a spot, in row-major order, as runtime/bilinear.h defines them.
template <typename T>
class Cell {
 public:
  Cell() = default;

  __device__ Cell(const Columns& columns, const Spot<T>& spot, int64_t origin) {
    const T top = std::floor(greater(Spot<T>::kAway, spot.y));
    const T left = std::floor(greater(Spot<T>::kAway, spot.x));
    y_fraction_ = spot.y - top, x_fraction_ = spot.x - left;
    y_ = static_cast<int>(top), x_ = static_cast<int>(left);
    const int pixel = y_ * columns.x.extent + x_;
    first_ = origin + (int64_t{spot.image} * columns.input_pixels + pixel) *
                          unsigned(columns.input_channels);
  }

  __device__ bool on_map(const Columns& columns, int corner) const {
    return (unsigned(y_ + corner / 2) < unsigned(columns.y.extent)) &
           (unsigned(x_ + corner % 2) < unsigned(columns.x.extent));
  }

  // In an array shaped as the input, with channels last.
  __device__ int64_t place(const Columns& columns, int corner) const {
    return first_ + (corner / 2 ? columns.to_row_below : 0) +
           (corner % 2 ? columns.input_channels : 0);
  }

  __device__ T row_share(int corner) const { return corner / 2 ? y_fraction_ : 1 - y_fraction_; }
  __device__ T column_share(int corner) const { return corner % 2 ? x_fraction_ : 1 - x_fraction_; }
  __device__ T share(int corner) const { return row_share(corner) * column_share(corner); }

  template <typename S, int kWidth>
  __device__ void load(Pack<S, kWidth> (&corners)[4], const Columns& columns) const {
    const S* input = static_cast<const S*>(columns.input);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner)
      corners[corner] =
          load_pack_if<kWidth>(on_map(columns, corner), input + place(columns, corner));
  }

 private:
  T y_fraction_, x_fraction_;
  int y_, x_;
  int64_t first_;
};

// Samples are sums in float32, which one half-type number would round. So each is multiplied as
// two: the nearest, and what that leaves.
template <typename E>
inline constexpr int kSampleParts = sizeof(E) == 2 ? 2 : 1;

// What the nearest half-type number leaves.
template <typename E>
__device__ float rest_of(float value) {
  const float rest = value - static_cast<float>(E(value));
  return std::fabs(rest) < kInfinity<float> ? rest : 0;
}

// A narrow tile leaves registers for one more block. It serves float64, groups of few outputs, and
// columns that are not packed.
inline constexpr int kNarrowStrips = 2;
template <typename E>
inline constexpr int kWideStrips = sizeof(E) == 8 ? kNarrowStrips : 4;

template <typename Panels, bool kPacked>
inline constexpr int kTileBlocks =
    sizeof(typename Panels::Element) == 8 ||
            (Panels::kParts == 2 && !detail::OnTensorCores<typename Panels::Element>)
        ? 1
    : Panels::kStrips == kNarrowStrips && Panels::kParts == 1 && kPacked ? tuned_for_hopper(3)
                                                                         : 2;

// A part of the columns of one group.
struct Window {
  int64_t batch;
  int group;
  int64_t first_row;
  int rows, first_column, columns;
};

// Fills panels with a window's samples, and with zeros beyond it. kPacked is `columns.packed`.
template <bool kPacked, typename E, int kRows, int kColumns, int kParts>
__device__ void sample_panel(Panel<E, kRows, kColumns> (&panels)[kParts], const Columns& columns,
                             const Window& window) {
  using T = Compute<E>;
  constexpr int kWidth = kPacked ? 16 / sizeof(E) : 1;
  using Walk = PanelWalk<Panel<E, kRows, kColumns>, kWidth>;
  const int across = Walk::column(), rows = across < window.columns ? window.rows : 0;
  const Column column =
      columns.column(window.group, window.first_column + lesser(across, window.columns - 1));
  const Spot<T>* spots = columns.spots_of<T>(window.batch, column.sample) + window.first_row;
  const int64_t origin = columns.origin(window.batch, column.channel);
  // The rows whose pixels are on their way together.
  constexpr int kAtOnce = sizeof(E) == 4 ? tuned_for_hopper(2) : 1;
  static_assert(kRows % (kAtOnce * Walk::kDown) == 0);
#pragma unroll 1
  for (int first = Walk::first_row(); first < kRows; first += kAtOnce * Walk::kDown) {
    Spot<T> some[kAtOnce];
    Cell<T> cells[kAtOnce];
    Pack<Stored<E>, kWidth> corners[kAtOnce][4];
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      if (const int row = first + j * Walk::kDown; row < rows) some[j] = spots[row];
    }
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      cells[j] = Cell<T>(columns, some[j], origin);
      cells[j].load(corners[j], columns);
    }
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      T values[kWidth] = {};
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const T weight = cells[j].share(corner) * some[j].mask;
#pragma unroll
        for (int i = 0; i < kWidth; ++i)
          values[i] += weight * static_cast<T>(corners[j][corner].at[i]);
      }
      const int row = first + j * Walk::kDown;
      store_pack(&panels[0].at[row][across], values);
      if constexpr (kParts == 2) {
#pragma unroll
        for (T& value : values) value = rest_of<E>(value);
        store_pack(&panels[1].at[row][across], values);
      }
    }
  }
}

// The type in which the products read the input, the weight and the output's gradient.
inline DType stored_type(const DeformProblem& problem) { return problem.operands.input.dtype; }

// Calls body.template operator()<E>() for the type E in which the products multiply.
template <typename Body>
void with_product_type(const DeformProblem& problem, Body&& body) {
  if (stored_type(problem) == DType::kF32 && problem.allow_tf32)
    body.template operator()<Tf32>();
  else
    with_float_type(stored_type(problem), body);
}

// These two are in cuda_operands.cu, and put what they make in the arena.
Columns prepare_columns(const DeformProblem& problem, Arena& arena, Stream stream);

// A feature map of the input's type, with channels last.
const void* prepare_map(const DeformProblem& problem, FloatBuffer map, int channels, int64_t pixels,
                        Arena& arena, Stream stream);

}  // namespace xla_ops
