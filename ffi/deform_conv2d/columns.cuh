// deform_conv2d as one matrix product for each group of each batch. The left matrix, the columns,
// has a row for each output pixel of each image, which holds each tap's channels in turn. It is
// never stored: the kernels sample a panel of it at a time.
#pragma once

#include "deform_conv2d/geometry.h"
#include "runtime/launch.cuh"
#include "runtime/product.cuh"

namespace xla_ops {

// Where one tap of one offset group samples for one row.
template <typename T>
struct alignas(16) Spot {
  T y, x, mask;
  int image;  // Within its batch.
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
  int depth, samples, offset_group_channels;
  // The largest power of two such that aligned runs of as many columns share a spot, and lie side
  // by side in the input.
  int run;
  bool packed;  // Whether 16 bytes of a row can be sampled at once.

  __device__ Column column(int group, int index) const {
    const int tap = index / group_channels;
    const int channel = group * group_channels + (index - tap * group_channels);
    return {channel, channel / offset_group_channels * taps() + tap};
  }

  template <typename T>
  __device__ const Spot<T>* spots_of(int64_t batch, int sample) const {
    return static_cast<const Spot<T>*>(spots) + (batch * samples + sample) * rows;
  }

  // Where an element lies in an array of `channels` that has the output's size and layout.
  __device__ int64_t place(int64_t image, int64_t pixel, int channel, int channels) const {
    return channels_last ? (image * out_pixels() + pixel) * channels + channel
                         : (image * channels + channel) * out_pixels() + pixel;
  }
};

// The four pixels around a spot, in row-major order.
template <typename T>
class Cell {
 public:
  __device__ Cell(const Columns& columns, int64_t batch, const Spot<T>& spot, int channel)
      : columns_(columns), sample_(deform_sample<T>(columns, 0, 0, spot.y, spot.x)) {
    const int64_t image = batch * columns.images + spot.image;
    const int64_t pixel = image * columns.pixels() + (sample_.y * columns.x.extent + sample_.x);
    first_ = pixel * columns.channels() + channel;
  }

  __device__ bool on_map(int corner) const {
    return sample_.near_map &&
           static_cast<unsigned>(sample_.y + corner / 2) < unsigned(columns_.y.extent) &&
           static_cast<unsigned>(sample_.x + corner % 2) < unsigned(columns_.x.extent);
  }

  // In an array shaped as the input, with channels last.
  __device__ int64_t place(int corner) const {
    return first_ + int64_t{corner / 2 * columns_.x.extent + corner % 2} * columns_.channels();
  }

  __device__ T row_share(int corner) const {
    return corner / 2 ? sample_.y_fraction : 1 - sample_.y_fraction;
  }
  __device__ T column_share(int corner) const {
    return corner % 2 ? sample_.x_fraction : 1 - sample_.x_fraction;
  }
  __device__ T share(int corner) const { return row_share(corner) * column_share(corner); }

  template <typename S, int kWidth>
  __device__ void load(Pack<S, kWidth> (&corners)[4]) const {
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      corners[corner] = {};
      if (on_map(corner))
        corners[corner] = load_pack<kWidth>(static_cast<const S*>(columns_.input) + place(corner));
    }
  }

 private:
  const Columns& columns_;
  BilinearCell<T> sample_;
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

// A block's tile is half as wide in float64, for its sums to fit in registers.
template <typename E>
inline constexpr int kWideStrips = sizeof(E) == 8 ? 2 : 4;

// A part of the columns of one group.
struct Window {
  int64_t batch;
  int group;
  int64_t first_row;
  int rows, first_column, columns;
};

template <int kWidth, typename E, int kRows, int kColumns, int kParts>
__device__ void sample_packs(Panel<E, kRows, kColumns> (&panels)[kParts], const Columns& columns,
                             const Window& window) {
  using T = Compute<E>;
  using Walk = PanelWalk<Panel<E, kRows, kColumns>, kWidth>;
  const int across = Walk::column(), rows = across < window.columns ? window.rows : 0;
  const Column column =
      columns.column(window.group, window.first_column + lesser(across, window.columns - 1));
  const Spot<T>* spots = columns.spots_of<T>(window.batch, column.sample) + window.first_row;
  // The next spot is fetched while this one's pixels are.
  const auto spot_of = [&](int row) { return row < rows ? spots[row] : Spot<T>{-2, -2, 0, 0}; };
  Spot<T> next = spot_of(Walk::first_row());
#pragma unroll 1
  for (int row = Walk::first_row(); row < kRows; row += Walk::kDown) {
    const Spot<T> spot = next;
    next = spot_of(row + Walk::kDown);
    const Cell<T> cell(columns, window.batch, spot, column.channel);
    Pack<Stored<E>, kWidth> corners[4];
    cell.load(corners);
    T values[kWidth] = {};
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const T weight = cell.share(corner) * spot.mask;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) values[i] += weight * static_cast<T>(corners[corner].at[i]);
    }
    store_pack(&panels[0].at[row][across], values);
    if constexpr (kParts == 2) {
#pragma unroll
      for (T& value : values) value = rest_of<E>(value);
      store_pack(&panels[1].at[row][across], values);
    }
  }
}

// Fills panels with a window's samples, and with zeros beyond it.
template <typename E, int kRows, int kColumns, int kParts>
__device__ void sample_panel(Panel<E, kRows, kColumns> (&panels)[kParts], const Columns& columns,
                             const Window& window) {
  if (columns.packed)
    sample_packs<16 / sizeof(E)>(panels, columns, window);
  else
    sample_packs<1>(panels, columns, window);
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
