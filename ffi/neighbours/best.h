// The k best points so far, by their squared distances and then by their indices.
#pragma once

#include <algorithm>

#include "neighbours/tree.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA

// Without `kHasDistances`, by their indices alone. A short list is kept in order, a vector at a
// time, and a long one is a heap.
template <typename T, bool kHasDistances>
class BestPoints {
  using Index = typename PointTree<T>::Index;
  static constexpr Index kNone = PointTree<T>::kNone;

 public:
  struct Entry {
    T distance;
    Index index;

    bool operator<(const Entry& other) const {
      return distance < other.distance || (distance == other.distance && index < other.index);
    }
  };

  explicit BestPoints(int k)
      : k_(k),
        is_heap_(k > 24 * kLanes<T>),
        distances_(round_up(k, kLanes<T>)),
        indices_(round_up(k, kLanes<T>)),
        heap_(is_heap_ ? k : 0) {}

  XLA_OPS_INLINE void clear() {
    for (int i = 0; i < k_; i += kLanes<T>)
      store(&distances_[i], splat(kInfinity<T>)), store(&indices_[i], splat(kNone));
    heap_size_ = 0;
  }

  // What a point must beat.
  XLA_OPS_INLINE Entry bar() const { return (*this)[k_ - 1]; }
  XLA_OPS_INLINE Entry operator[](int i) const { return {distances_[i], indices_[i]}; }

  // Offers the points that have a bit in `lanes`.
  XLA_OPS_INLINE void offer(uint32_t lanes, const T* distances, const Index* indices) {
    if (lanes == 0) return;
    if (is_heap_) return offer_to_heap(lanes, distances, indices);
    for (int i = 0; i < k_; i += kLanes<T>) {
      // What falls off the end of one vector is offered to the next.
      Vec<T> distance = load(&distances_[i]);
      Mask<T> index = load(&indices_[i]);
      for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        const Mask<T> new_index = splat(indices[lane]);
        Mask<T> later_index;
        if constexpr (kHasDistances) {
          const Vec<T> new_distance = splat(distances[lane]);
          const Vec<T> later = lane_max(distance, new_distance);
          const auto insert_index = [&](Mask<T> is_later) __attribute__((always_inline)) {
            later_index = is_later ? index : new_index;
            index = is_later ? shifted_up(new_index, later_index) : index;
          };
          // With a branch, one insertion need not wait for a comparison of the last one's indices.
          if (lanes_equal((Mask<T>)new_distance, (Mask<T>)distance) == 0) [[likely]]
            insert_index(new_distance < distance);
          else
            insert_index((new_distance < distance) |
                         ((new_distance == distance) & (new_index < index)));
          distance = lane_min(distance, shifted_up(new_distance, later));
          fallen_distances_[lane] = later[kLanes<T> - 1];
        } else {
          later_index = lane_max(index, new_index);
          index = lane_min(index, shifted_up(new_index, later_index));
        }
        fallen_indices_[lane] = later_index[kLanes<T> - 1];
      }
      store(&distances_[i], distance), store(&indices_[i], index);
      distances = fallen_distances_, indices = fallen_indices_;
    }
  }

  // Only then are all in order.
  void finish() {
    if (!is_heap_) return;
    std::sort_heap(heap_.data(), heap_.data() + heap_size_);
    for (int i = 0; i < heap_size_; ++i) set(i, heap_[i]);
  }

 private:
  void set(int i, Entry entry) { distances_[i] = entry.distance, indices_[i] = entry.index; }

  [[gnu::noinline]] void offer_to_heap(uint32_t lanes, const T* distances, const Index* indices) {
    for (Entry* heap = heap_.data(); lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const Entry entry{kHasDistances ? distances[lane] : 0, indices[lane]};
      if (!(entry < bar())) continue;
      if (heap_size_ == k_) std::pop_heap(heap, heap + heap_size_--);
      heap[heap_size_++] = entry;
      std::push_heap(heap, heap + heap_size_);
      if (heap_size_ == k_) set(k_ - 1, heap[0]);
    }
  }

  int k_, heap_size_ = 0;
  bool is_heap_;
  Scratch<T> distances_;
  Scratch<Index> indices_;
  Scratch<Entry> heap_;
  T fallen_distances_[PointTree<T>::kLeafSize];
  Index fallen_indices_[PointTree<T>::kLeafSize];
};

XLA_OPS_END_ISA
