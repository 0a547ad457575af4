// A few of a call's boxes, from which a CPU kernel estimates what each of its methods would cost.
#pragma once

#include "roi/box.h"

namespace xla_ops {

// What a box touches along one axis, in pixels.
struct AxisLoad {
  float span;     // From its first pixel to its last.
  float per_bin;  // The taps of one bin.
  float touched;  // All that have any weight.
};

class TypicalBoxes {
 public:
  // A `sampling_ratio` of 0 or less reads every pixel of a bin.
  TypicalBoxes(const RoiProblem& problem, int sampling_ratio);

  // The sum of `cost(rows, columns)` over all the call's boxes.
  template <typename Cost>
  double total(Cost cost) const {
    double sum = 0;
    for (int i = 0; i < count_; ++i) sum += cost(rows_[i], columns_[i]);
    return sum * boxes_for_each_;
  }

 private:
  static constexpr int kMost = 15;

  AxisLoad rows_[kMost], columns_[kMost];
  int count_ = 0;
  double boxes_for_each_ = 0;
};

}  // namespace xla_ops
