// Samples of maps at the points of a grid. Leading batch axes are flattened into `images`.
#pragma once

#include "grid_sample/geometry.h"
#include "runtime/call.h"

namespace xla_ops {

struct GridProblem {
  int64_t images, points;
  int channels, pixels, rank;
  int sides[3];  // Along x, y and z.
  Interpolation mode;
  Padding padding;
  bool align_corners, channels_last;
  FloatBuffer input;  // [images, channels, pixels], or with channels last.
  FloatBuffer grid;   // [images, points, rank]
  FloatBuffer
      output;  // [images, channels, points] in the input's type and layout, or its gradient.

  // The steps in `input`. A place is the sum of a pixel's coordinates times the pitches.
  struct Steps {
    int64_t image, channel, place;
    int pitches[3];
  } steps;
  bool is_view;  // CPU only: whether the steps within an image may be others than these.

  Steps dense_steps() const {
    return {int64_t{channels} * pixels,
            channels_last ? 1 : pixels,
            channels_last ? channels : 1,
            {1, sides[0], sides[0] * sides[1]}};
  }

  int64_t input_start(int64_t image, int64_t channel) const {
    return image * steps.image + channel * steps.channel;
  }

  // The pixels that one point reads.
  XLA_OPS_HOST_DEVICE int corners() const {
    const int taps = taps_of(mode);
    return rank == 2 ? taps * taps : taps * taps * taps;
  }

  template <typename T>
  XLA_OPS_HOST_DEVICE GridAxis<T> axis(int number) const {
    return {sides[number], align_corners, mode, padding};
  }

  // Where an element lies in an array that has `count` pixels or points an image.
  XLA_OPS_HOST_DEVICE int64_t index(int64_t image, int64_t channel, int64_t place,
                                    int64_t count) const {
    return channels_last ? (image * count + place) * channels + channel
                         : (image * channels + channel) * count + place;
  }
};

struct GridSample : GridProblem {};

struct GridSampleBackward : GridProblem {
  FloatBuffer of_input, of_grid;
  bool deterministic;  // CUDA only: the CPU always is.
  Workspace workspace;
};

}  // namespace xla_ops
