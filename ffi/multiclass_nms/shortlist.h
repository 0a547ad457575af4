// Finds the next few candidates in one pass over the scores. Whenever its list is full it keeps the
// better half and raises the bar, so that nearly all scores are dismissed a vector at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "nms/ranking.h"

XLA_OPS_BEGIN_ISA

template <typename T>
class Shortlist {
  using Key = ScoreKey<T>;
  using Item = Candidate<Key>;

 public:
  // Before every candidate. No score has this key, since NaN is never one.
  static constexpr Item kStart{0, 0};

  // For at least `wanted` of those that come after `after`, or all of them.
  Shortlist(int64_t wanted, T floor, Item after)
      : wanted_(wanted), floor_(floor), after_(after), items_(2 * wanted), spare_(2 * wanted) {}

  // `index_of(i)` gives the index of `scores[i]`, or -1 if that is no candidate.
  template <typename S, typename IndexOf>
  XLA_OPS_INLINE void scan(const S* scores, int64_t count, IndexOf index_of) {
    constexpr int lanes = kLanes<T>;
    const auto offer_each = [&](uint64_t above, int64_t first) __attribute__((always_inline)) {
      for (; above != 0; above &= above - 1) {
        const int64_t i = first + std::countr_zero(above);
        if (const int index = index_of(i); index >= 0) offer({score_key<T>(scores[i]), index});
      }
    };
    int64_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      uint64_t above = 0;
      XLA_OPS_UNROLL
      for (int at = 0; at < 4 * lanes; at += lanes)
        above |= uint64_t{lanes_above(load(scores + i + at), splat(floor_))} << at;
      offer_each(above, i);
    }
    for (; i < count; i += lanes) {
      const int rest = lesser<int64_t>(count - i, lanes);
      offer_each(lanes_above(load(scores + i, rest), splat(floor_)) & ((1u << rest) - 1), i);
    }
  }

  // Whether no candidate comes after those of `sorted`.
  bool is_complete() const { return bar_.key == kRemoved<T>; }

  Candidates<T> sorted() {
    Item* items = items_.data();
    if (count_ > 64) items = const_cast<Item*>(sorted_by_key(items, spare_.data(), count_).data());
    for (Item *run = items, *end = items + count_; run < end;) {
      Item* next =
          count_ > 64 ? std::find_if(run, end, [&](Item x) { return x.key != run->key; }) : end;
      if (next - run > 1) std::sort(run, next, precedes);
      run = next;
    }
    return {items, size_t(count_)};
  }

 private:
  static constexpr auto precedes = [](const Item& a, const Item& b) {
    return a.key < b.key || (a.key == b.key && a.index < b.index);
  };

  XLA_OPS_INLINE void offer(Item item) {
    if (!precedes(item, bar_) || !precedes(after_, item)) return;
    items_[count_] = item;
    if (++count_ == 2 * wanted_) keep_better_half();
  }

  [[gnu::noinline]] void keep_better_half() {
    std::nth_element(items_.data(), &items_[wanted_], items_.data() + count_, precedes);
    bar_ = items_[count_ = wanted_];
    // A score equal to the bar's can still come before it.
    floor_ = greater(floor_, std::nextafter(score_of_key<T>(bar_.key), -kInfinity<T>));
  }

  int64_t wanted_, count_ = 0;
  T floor_;
  Item after_, bar_{kRemoved<T>, 0};
  Scratch<Item> items_, spare_;
};

XLA_OPS_END_ISA
