// What the CUDA kernels of attention share.
#pragma once

#include <bit>

#include "ms_deform_attn/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace attention_cuda {

// The levels of one image.
class Levels {
 public:
  __device__ Levels(const AttentionProblem& problem, int64_t image)
      : is_sound(problem.shape_columns == 0 || problem.has_sound_shapes(image)),
        problem_(problem),
        image_(image) {}

  const bool is_sound;

  // The one of this number, which comes after `previous`. They must be sound.
  __device__ Level after(Level previous, int number) const {
    if (problem_.shape_columns == 0) return problem_.levels[number];
    return {int(problem_.shape(image_, number, 0)), int(problem_.shape(image_, number, 1)),
            previous.start + previous.height * previous.width};
  }

  // `index` counts the samples of all heads, and `point` those of one. It lies on the level of this
  // number.
  template <typename T>
  __device__ AttentionSample<T> sample(int64_t index, int query, int point, int number) const {
    Level level{};
    for (int i = problem_.shape_columns == 0 ? number : 0; is_sound && i <= number; ++i)
      level = after(level, i);
    const AnyFloats locations = problem_.operands.locations.floats();
    const T x = is_sound ? locations.get<T>(2 * index) : kNaN<T>,
            y = locations.get<T>(2 * index + 1);
    const SampleWindow& window = problem_.window;
    const PlanePoint<T> origin = window.origin<T>(query), gain = window.gain<T>(level);
    const PlanePoint<T> tap = window.tap<T>(point);
    return {sample_position(origin.x, gain.x, tap.x, x),
            sample_position(origin.y, gain.y, tap.y, y), level};
  }

 private:
  const AttentionProblem& problem_;
  int64_t image_;
};

// Calls body<S, kPack>(lanes). That many neighbouring lanes share a head's channels, in packs.
template <typename Body>
void with_packs(const AttentionProblem& problem, const void* gradient, Body body) {
  with_float_type(problem.operands.value.dtype, [&]<typename S>() {
    constexpr int kWide = sizeof(S) == 8 ? 1 : 4;
    bool is_wide = problem.depth % kWide == 0;
    const void* const buffers[] = {problem.operands.value.data, problem.output, gradient};
    for (const void* data : buffers) is_wide &= is_aligned(data, kWide * sizeof(S));
    const int lanes =
        std::bit_ceil<unsigned>(lesser(problem.depth / (is_wide ? kWide : 1), kWarpSize));
    if (is_wide)
      body.template operator()<S, kWide>(lanes);
    else
      body.template operator()<S, 1>(lanes);
  });
}

// Writes the value's gradient with no atomics, and so repeatably, unless the workspace is too small
// for that. Gives whether it did.
bool gather_value_gradient(const AttentionBackward& problem, Stream stream);

}  // namespace attention_cuda
}  // namespace xla_ops
