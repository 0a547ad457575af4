// The maxima of one box, on pixels whose channels lie side by side.
#pragma once

#include <algorithm>

#include "roi/bins.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// `rows[y - top]` points at the first channel of pixel (y, 0). The next pixel is `stride` on.
template <typename S>
struct PixelRows {
  const S* const* rows;
  int top, width;
  int64_t stride;

  const S* at(int y, int x) const { return rows[y - top] + x * stride; }
};

// The rule in full, for one channel: the first maximum wins, NaN is skipped, and nothing gives 0.
template <typename S, typename To>
void first_maximum(const PixelRows<S>& pixels, PixelRange ys, PixelRange xs, int channel, To* value,
                   int32_t* argmax) {
  Compute<S> best = 0;
  int where = -1;
  for (int y = ys.begin; y < ys.end; ++y) {
    for (int x = xs.begin; x < xs.end; ++x) {
      const Compute<S> here = pixels.at(y, x)[channel];
      if (where < 0 ? here == here : here > best) best = here, where = y * pixels.width + x;
    }
  }
  value[channel] = To(best);
  if (argmax != nullptr) argmax[channel] = where;
}

// `Count` vectors of channels, of which the last has `last` lanes. Returns false if a lane found
// nothing above -inf, which first_maximum must then settle.
template <int Count, bool WithArgmax, bool Partial, typename S, typename To>
XLA_OPS_INLINE bool vector_maxima(const PixelRows<S>& pixels, PixelRange ys, PixelRange xs,
                                  int channel, int last, To* values, int32_t* argmax) {
  using T = Compute<S>;
  constexpr int lanes = kLanes<T>;
  Vec<T> best[Count];
  Mask<T> where[Count];
  XLA_OPS_UNROLL
  for (int v = 0; v < Count; ++v) best[v] = splat(-kInfinity<T>), where[v] = Mask<T>{};
  for (int y = ys.begin; y < ys.end; ++y) {
    const S* pixel = pixels.at(y, xs.begin) + channel;
    for (int x = xs.begin; x < xs.end; ++x, pixel += pixels.stride) {
      const Mask<T> index = Mask<T>{} + (y * pixels.width + x);
      XLA_OPS_UNROLL
      for (int v = 0; v < Count; ++v) {
        const Vec<T> here = Partial ? load(pixel, last) : load(pixel + v * lanes);
        if constexpr (WithArgmax) where[v] = here > best[v] ? index : where[v];
        best[v] = lane_max(here, best[v]);
      }
    }
  }
  Vec<T> lowest = best[0];
  XLA_OPS_UNROLL
  for (int v = 0; v < Count; ++v) {
    lowest = lane_min(lowest, best[v]);
    if (Partial)
      store(values + channel, best[v], last);
    else
      store(values + channel + v * lanes, best[v]);
    if constexpr (WithArgmax) {
      const Ints<T> narrow = __builtin_convertvector(where[v], Ints<T>);
      memcpy(argmax + channel + v * lanes, &narrow, (Partial ? last : lanes) * sizeof(int32_t));
    }
  }
  return lanes_above(lowest, splat(-kInfinity<T>)) == (1u << lanes) - 1;
}

// Writes `channels` results for each bin, `bin_stride` apart.
template <bool WithArgmax, typename S, typename To>
void box_maxima(const PixelRows<S> pixels, std::span<const PixelRange> row_bins,
                std::span<const PixelRange> column_bins, int channels, int64_t bin_stride,
                To* values, int32_t* argmax) {
  constexpr int lanes = kLanes<Compute<S>>;
  for (const PixelRange ys : row_bins) {
    for (const PixelRange xs : column_bins) {
      bool settled = ys.size() > 0 && xs.size() > 0;
      if (!settled) {
        std::fill_n(values, channels, To(0));
        if constexpr (WithArgmax) std::fill_n(argmax, channels, -1);
      } else {
        int c = 0;
        const auto whole_vectors = [&]<int Count>() __attribute__((always_inline)) {
          for (; channels - c >= Count * lanes; c += Count * lanes) {
            settled &=
                vector_maxima<Count, WithArgmax, false>(pixels, ys, xs, c, lanes, values, argmax);
          }
        };
        if constexpr (kIsa == Isa::kAvx512 || !WithArgmax) whole_vectors.template operator()<8>();
        whole_vectors.template operator()<4>();
        whole_vectors.template operator()<1>();
        if (channels - c == 1) {
          first_maximum(pixels, ys, xs, c, values, argmax);
        } else if (c < channels) {
          settled &=
              vector_maxima<1, WithArgmax, true>(pixels, ys, xs, c, channels - c, values, argmax);
        }
        for (c = 0; !settled && c < channels; ++c) first_maximum(pixels, ys, xs, c, values, argmax);
      }
      values += bin_stride;
      if constexpr (WithArgmax) argmax += bin_stride;
    }
  }
}

XLA_OPS_END_ISA
