// The three products for a slice of several whole groups, as in a depthwise convolution. A group's
// matrix would fill only a few lanes, so here the groups lie side by side in one vector.
//
// Each lane is a channel of one side, inputs or outputs. For each member j of a group on the other
// side, a permutation brings that member of the lane's own group to it.
#pragma once

#include "deform_conv2d/tiles.h"

XLA_OPS_BEGIN_ISA

template <typename T>
class NarrowGroups {
  static constexpr int lanes = kLanes<T>, kTogether = 4;

 public:
  // The lanes are the slice's outputs, or if `transposed` its input channels.
  NarrowGroups(const DeformProblem& problem, const Slice& slice, bool transposed)
      : taps_(problem.taps()),
        width_(slice.width),
        own_(transposed ? problem.group_channels : problem.group_outputs),
        others_(transposed ? problem.group_outputs : problem.group_channels),
        count_(slice.groups * own_),
        other_count_(slice.groups * others_),
        transposed_(transposed) {
    for (int group = 0; group < slice.groups; ++group) {
      for (int i = 0; i < own_; ++i) first_members_[group * own_ + i] = group * others_;
    }
  }

  // A vector for each tap and member.
  int64_t packed_size() const { return taps_ * others_ * lanes; }

  template <typename S>
  void pack(const S* weights, T* to) const {
    const int channels = transposed_ ? own_ : others_, outputs = transposed_ ? others_ : own_;
    for (int lane = 0; lane < count_; ++lane) {
      for (int j = 0; j < others_; ++j) {
        const int output = transposed_ ? lane / own_ * outputs + j : lane;
        const S* from = weights + (output * channels + (transposed_ ? lane % own_ : j)) * taps_;
        for (int64_t tap = 0; tap < taps_; ++tap)
          to[(tap * others_ + j) * lanes + lane] = from[tap];
      }
    }
  }

  // Adds to each pixel's outputs.
  void multiply(int pixels, const T* columns, int64_t stride, const T* weights, T* sums,
                int64_t sum_stride) const {
    with_members([&](auto member) {
      for (int first = 0; first < pixels; first += kTogether) {
        const T* rows[kTogether];
        for (int i = 0; i < kTogether; ++i)
          rows[i] = columns + lesser(first + i, pixels - 1) * stride;
        Vec<T> totals[kTogether] = {};
        const T* weight = weights;
        for (int64_t at = 0; at < taps_ * width_; at += width_) {
          for (int j = 0; j < others_; ++j, weight += lanes) {
            XLA_OPS_UNROLL
            for (int i = 0; i < kTogether; ++i)
              totals[i] = mul_add(member(load(rows[i] + at), j), load(weight), totals[i]);
          }
        }
        XLA_OPS_UNROLL
        for (int i = 0; i < kTogether; ++i) {
          T* const to = sums + (first + i) * sum_stride;
          if (first + i < pixels) store(to, load(to, count_) + totals[i], count_);
        }
      }
    });
  }

  // Sets the columns' gradient. What spills over a tap's channels is overwritten by the next tap.
  void multiply_transposed(int pixels, const T* grads, int64_t grad_stride, const T* weights,
                           T* columns, int64_t stride) const {
    with_members([&](auto member) {
      for (int pixel = 0; pixel < pixels; ++pixel, grads += grad_stride, columns += stride) {
        const Vec<T> grad = load(grads, other_count_);
        const T* weight = weights;
        for (int64_t at = 0; at < taps_ * width_; at += width_) {
          Vec<T> total{};
          for (int j = 0; j < others_; ++j, weight += lanes)
            total = mul_add(member(grad, j), load(weight), total);
          store(columns + at, total);
        }
      }
    });
  }

  // `sums` has a row for each output of a group, laid out as the columns are.
  void add_weight_gradient(int pixels, const T* grads, int64_t grad_stride, const T* columns,
                           int64_t stride, T* sums) const {
    constexpr int kTaps = 9;
    with_members([&](auto member) {
      for (int j = 0; j < others_; ++j, sums += stride) {
        for (int64_t first = 0; first < taps_; first += kTaps) {
          int64_t places[kTaps];
          for (int i = 0; i < kTaps; ++i) places[i] = lesser(first + i, taps_ - 1) * width_;
          Vec<T> totals[kTaps] = {};
          for (int pixel = 0; pixel < pixels; ++pixel) {
            const Vec<T> grad = member(load(grads + pixel * grad_stride, other_count_), j);
            XLA_OPS_UNROLL
            for (int i = 0; i < kTaps; ++i)
              totals[i] = mul_add(grad, load(columns + pixel * stride + places[i]), totals[i]);
          }
          XLA_OPS_UNROLL
          for (int i = 0; i < kTaps; ++i) {
            T* const to = sums + places[i];
            if (first + i < taps_) store(to, load(to, count_) + totals[i], count_);
          }
        }
      }
    });
  }

 private:
  template <typename Body>
  XLA_OPS_INLINE void with_members(Body body) const {
    if (own_ == 1 && others_ == 1) return body([](Vec<T> values, int) { return values; });
    body([first = first_members_](Vec<T> values, int j) { return permuted(values, first + j); });
  }

  int64_t taps_, width_;
  int own_, others_;         // The members of a group, on the lanes' side and on the other.
  int count_, other_count_;  // The same for the slice.
  bool transposed_;
  Mask<T> first_members_{};
};

XLA_OPS_END_ISA
