// Moves the runs of a piece between some channels of an array and their copies.
#pragma once

#include "convolution/plan.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// A row for each channel, of zeros where no run lies.
template <typename T>
class Copies {
 public:
  // The last vector of a tap's row may reach past its channel.
  Copies(int channels, int64_t size)
      : stride_(padded_stride<T>(size + kLanes<T>)),
        channels_(channels),
        data_(channels * stride_) {}

  int64_t stride() const { return stride_; }
  T* data() const { return data_.data(); }
  void clear() const { std::fill_n(data(), channels_ * stride_, T(0)); }

  void read(FloatBuffer array, int64_t channel_stride, int channels, const Runs& runs) const;
  void write(FloatBuffer array, int64_t channel_stride, int channels, const Runs& runs) const;

 private:
  int64_t stride_;
  int channels_;
  Scratch<T> data_;
};

XLA_OPS_END_ISA
