// Weights as matrices over a slice's columns, whose order is (tap, channel).
#pragma once

#include <span>

#include "deform_conv2d/narrow_groups.h"
#include "runtime/memory.h"
#include "runtime/threads.h"

XLA_OPS_BEGIN_ISA

// Where the weights of a slice and its group's first output start. The next output's are
// group_channels * taps on, and each output's are in the order (channel, tap).
inline int64_t weight_offset(const DeformProblem& problem, int64_t batch, const Slice& slice) {
  const int64_t output = batch * problem.outputs() + int64_t{slice.group} * problem.group_outputs;
  return (output * problem.group_channels + slice.first % problem.group_channels) * problem.taps();
}

// One packed matrix for each slice: columns by outputs, or its transpose for the backward pass.
template <typename T>
class PackedWeights {
 public:
  PackedWeights(const DeformProblem& problem, std::span<const Slice> slices, bool transposed)
      : problem_(problem), slices_(slices), transposed_(transposed), starts_(slices.size() + 1) {
    for (size_t i = 0; i < slices.size(); ++i) {
      const auto [depth, columns] = shape(i);
      starts_[i + 1] =
          starts_[i] + (slices[i].groups > 1 ? narrow(i).packed_size()
                                             : RightOperand<T>::packed_size(depth, columns));
    }
    data_ = Scratch<T>(starts_.back());
  }

  // Adds the product of a slice's columns to its outputs, or if `transposed` sets the columns from
  // the outputs. Each pixel has a row of both.
  void multiply(size_t slice, int pixels, const T* from, int64_t from_stride, T* to,
                int64_t to_stride) const {
    const auto [depth, columns] = shape(slice);
    const T* weights = data_.data() + starts_[slice];
    if (slices_[slice].groups == 1)
      gemm<T>(pixels, columns, depth, {from, from_stride, 1}, matrix(slice), to, to_stride,
              !transposed_);
    else if (transposed_)
      narrow(slice).multiply_transposed(pixels, from, from_stride, weights, to, to_stride);
    else
      narrow(slice).multiply(pixels, from, from_stride, weights, to, to_stride);
  }

  void pack(int64_t batch, const Threads& threads) {
    threads.for_nanoseconds(starts_.back()).parallel_for(slices_.size(), [&](int64_t i) {
      with_elements<T>(problem_.operands.weight, [&](const auto* weights) {
        pack_slice(i, weights + weight_offset(problem_, batch, slices_[i]));
      });
    });
  }

 private:
  NarrowGroups<T> narrow(size_t slice) const { return {problem_, slices_[slice], transposed_}; }

  RightOperand<T> matrix(size_t slice) const {
    const auto [depth, columns] = shape(slice);
    return RightOperand<T>::packed(data_.data() + starts_[slice], depth, columns);
  }

  std::pair<int64_t, int64_t> shape(size_t slice) const {
    const int64_t length = int64_t{problem_.taps()} * slices_[slice].width;
    if (transposed_) return {problem_.group_outputs, length};
    return {length, problem_.group_outputs};
  }

  template <typename S>
  void pack_slice(size_t i, const S* weights) {
    const int64_t taps = problem_.taps(), width = slices_[i].width,
                  outputs = problem_.group_outputs;
    const int64_t per_output = problem_.group_channels * taps;
    const RightOperand<T> matrix = this->matrix(i);
    T* const to = data_.data() + starts_[i];
    std::fill(to, data_.data() + starts_[i + 1], T(0));
    if (slices_[i].groups > 1) return narrow(i).pack(weights, to);
    if (transposed_) {
      const Scratch<T> row(taps * width);
      for (int64_t o = 0; o < outputs; ++o) {
        transpose_matrix(weights + o * per_output, taps, row.data(), width, width, taps);
        for (int64_t j = 0; j < taps * width; j += kPanelWidth<T>) {
          convert(&row[j], to + matrix.offset(o, j),
                  lesser<int64_t>(kPanelWidth<T>, taps * width - j));
        }
      }
      return;
    }
    for (int64_t o = 0; o < outputs; o += kLanes<T>) {
      for (int64_t c = 0; c < width; ++c) {
        pack_planes(weights + o * per_output + c * taps, per_output,
                    lesser<int64_t>(kLanes<T>, outputs - o), taps, to + matrix.offset(c, o),
                    width * matrix.depth_step);
      }
    }
  }

  const DeformProblem& problem_;
  std::span<const Slice> slices_;
  bool transposed_;
  std::vector<int64_t> starts_;
  Scratch<T> data_;
};

inline Threads threads_worth_waking(const Threads& threads, const DeformProblem& problem) {
  const double samples =
      double(problem.images) * problem.out_pixels() * problem.channels() * problem.taps();
  return threads.for_nanoseconds(samples * (0.2 + problem.group_outputs / 100.) +
                                 0.5 * problem.outputs() * problem.group_channels * problem.taps());
}

XLA_OPS_END_ISA
