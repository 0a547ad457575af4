// How a convolution becomes sums of whole rows of memory, with vectors along the pixels.
//
// A piece of the result, of some images, planes, rows and columns, is flattened into one row. What
// it reads of a source channel is copied into planes of the same pitch, with zeros for padding, so
// that each tap's values are a row too. Taps that lie whole strides apart may share a plane. That
// copies less, and leaves places in the row that belong to no result.
#pragma once

#include <array>
#include <vector>

#include "convolution/problem.h"

namespace xla_ops {

// `count` elements of one channel of an array, and where they lie side by side in a copy.
struct Run {
  int64_t in_array, in_copy;
  int count;
};

struct Runs {
  std::vector<Run> all;
  int step;  // In the array.

  void add(Run run);
};

struct Piece {
  int64_t length;
  Runs sources, results;
};

class Correlation {
 public:
  // Along one axis, result i lies at result_first + i result_step, and each tap reads the source
  // at i source_step + offset.
  struct Axis {
    struct Tap {
      int number, offset;
    };

    int count, source_step, source_extent, result_first, result_step;
    int64_t source_stride, result_stride;  // In the arrays.
    std::vector<Tap> taps;
  };

  struct Tap {
    int number;     // In the weight.
    int64_t place;  // Of its row, in the copy of a channel.
  };

  // Each copied value is multiplied for `uses` results. A piece has about `pixels`.
  Correlation(std::array<Axis, 4> axes, int uses, int pixels);

  static Correlation forward(const ConvolutionProblem& problem, int uses, int pixels);
  // One for each remainder of the input's positions by the strides.
  static std::vector<Correlation> transposed(const ConvolutionProblem& problem, int uses,
                                             int pixels);

  const std::vector<Tap>& taps() const { return taps_; }
  // The elements of the longest row, and of the copy of one source channel.
  int64_t length() const { return length_; }
  int64_t copy_size() const { return copy_size_; }

  int64_t pieces() const;
  Piece piece(int64_t index) const;

 private:
  // How one axis lies in a copy.
  struct Planes {
    int chunk;                // The results in a piece.
    int64_t pitch;            // With those that the last tap reads beyond them.
    std::vector<int> starts;  // The offset of each plane's first element.
    std::vector<int> of_tap, shifts;

    Planes() = default;
    Planes(const Axis& axis, int chunk, bool are_shared);
  };

  std::array<Axis, 4> axes_;
  std::array<Planes, 4> planes_;
  std::array<int64_t, 4> steps_, plane_steps_;
  std::vector<Tap> taps_;
  int64_t length_, copy_size_;
};

}  // namespace xla_ops
