// Hands out candidates by falling score, and sorts no more of them than are asked for.
#pragma once

#include <algorithm>
#include <span>

#include "nms/geometry.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

template <typename Key>
struct Candidate {
  Key key;
  int index;
};

template <typename T>
using Candidates = std::span<const Candidate<ScoreKey<T>>>;

// A stable radix sort by key. Returns whichever of the two arrays holds the result.
template <int Bits, typename Key>
Candidate<Key>* sort_by_key(Candidate<Key>* items, Candidate<Key>* spare, int count) {
  constexpr int digits = ceil_div(8 * sizeof(Key), Bits), radix = 1 << Bits;
  const auto digit = [](Key key, int place) { return (key >> place * Bits) & (radix - 1); };
  int starts[digits][radix] = {};
  for (int i = 0; i < count; ++i) {
    XLA_OPS_UNROLL
    for (int place = 0; place < digits; ++place) ++starts[place][digit(items[i].key, place)];
  }
  bool all_alike[digits];
  for (int place = 0; place < digits; ++place)
    all_alike[place] = count == 0 || starts[place][digit(items[0].key, place)] == count;
  // The places side by side, since each sum waits for the one before.
  int totals[digits] = {};
  for (int value = 0; value < radix; ++value) {
    XLA_OPS_UNROLL
    for (int place = 0; place < digits; ++place)
      totals[place] += std::exchange(starts[place][value], totals[place]);
  }
  for (int place = 0; place < digits; ++place) {
    if (all_alike[place]) continue;
    int* start = starts[place];
    for (int i = 0; i < count; ++i) spare[start[digit(items[i].key, place)]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

template <typename Key>
std::span<const Candidate<Key>> sorted_by_key(Candidate<Key>* items, Candidate<Key>* spare,
                                              size_t count) {
  return {(count < 2000 ? sort_by_key<8, Key> : sort_by_key<11, Key>)(items, spare, count), count};
}

template <typename T>
class Ranking {
  using Key = ScoreKey<T>;

 public:
  Ranking(const Nms& problem, int64_t image)
      : size_(problem.boxes_per_image), keys_(size_), items_(size_ + int64_t{1}) {
    const int64_t first = image * size_;
    const int size = size_;
    Key* keys = keys_.data();
    if (problem.scores.dtype == DType::kF32 && !problem.valid && !problem.has_score_threshold) {
      const float* scores = static_cast<const float*>(problem.scores.data) + first;
      for (int i = 0; i < size; ++i) keys[i] = score_key<T>(scores[i]);  // This vectorises.
    } else {
      for (int i = 0; i < size; ++i) keys[i] = key_of_box<T>(problem, first + i);
    }
  }

  bool finished() const { return next_key_ == kRemoved<T>; }

  // These two come before any `next`, which overwrites the list.
  Candidates<T> unsorted() { return {items_.data(), list_keys_between(0, kRemoved<T>)}; }
  void remove_if(bool condition, int index) { keys_[index] |= -Key{condition}; }

  // The next candidates in order: about `wanted` of them, possibly none.
  Candidates<T> next(int64_t wanted) {
    taken_ += wanted;
    const Key low = next_key_, high = next_key_ = greater(low, key_after_about(taken_));
    const size_t count = list_keys_between(low, high);
    spare_ = Scratch<Candidate<Key>>(count);
    return sorted_by_key(items_.data(), spare_.data(), count);
  }

 private:
  size_t list_keys_between(Key low, Key high) {
    const Key* keys = keys_.data();
    Candidate<Key>* items = items_.data();
    int count = 0;
    for (int i = 0, size = size_; i < size; ++i) {
      items[count] = {keys[i], i};
      count += keys[i] - low < high - low;
    }
    return count;
  }

  // A key that about `rank` boxes are below, judged from a sample.
  Key key_after_about(int64_t rank) const {
    constexpr int kSamples = 256;
    if (size_ < 4 * kSamples || 2 * rank > size_) return kRemoved<T>;
    Key samples[kSamples];
    for (int i = 0; i < kSamples; ++i) samples[i] = keys_[int64_t{i} * size_ / kSamples];
    Key* chosen = samples + rank * kSamples / size_ + 2;
    std::nth_element(samples, chosen, samples + kSamples);
    return *chosen == kRemoved<T> ? *chosen : *chosen + 1;
  }

  int size_;
  Scratch<Key> keys_;
  Scratch<Candidate<Key>> items_, spare_;
  Key next_key_ = 0;
  int64_t taken_ = 0;
};

XLA_OPS_END_ISA
