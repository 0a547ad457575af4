// Settles most boxes of a large image in parts, which fit in the cache and share no work.
//
// A part is a tile of the image and a share of the classes, and a box is in each tile that it
// touches. So a box inside one tile has all its rivals there, and a greedy pass over that part
// settles it, unless a rival ahead of it is open. A box on a border stays open, unless a settled
// one drops it. No open box overlaps a kept one, so a last pass over them alone finishes the job.
#pragma once

#include <atomic>
#include <vector>

#include "nms/greedy.h"
#include "runtime/threads.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kBoxesInAPart = 2048, kLeastBoxesForParts = 3 * kBoxesInAPart;

// The tiles along one axis. The two at its ends reach to infinity.
template <typename T>
struct TileAxis {
  static constexpr int kMost = 255;

  int count = 1;
  T scale = 0, offset = 0;

  TileAxis() = default;
  TileAxis(int count, T low, T high)
      : count(count), scale(count > 1 ? count / (high - low) : 0), offset(low * scale) {}

  // It never falls as the finite `at` rises, so boxes that overlap share a tile.
  uint8_t tile(T at) const { return greater(lesser(at * scale - offset, T(count - 1)), T(0)); }
};

template <typename Kind>
class Parts {
  using T = typename Kind::T;
  using Key = ScoreKey<T>;

 public:
  // `first` is the index of the image's first box. `all` are its candidates, by index.
  Parts(const Nms& problem, int64_t first, Candidates<T> all) : problem_(problem), first_(first) {
    const double wanted = double(all.size()) / kBoxesInAPart;
    const double tiles_wanted = wanted * share_of_largest_class(all);
    if (problem.iou_threshold >= 0 && tiles_wanted >= kLeastTiles) cut_tiles(all, tiles_wanted);
    if (problem.classes.data) shares_ = std::ceil(lesser(wanted, 2 * wanted / tiles()));
  }

  // False if parts would gain nothing, as when most boxes are on a border.
  bool fill(Candidates<T> all, const Threads& threads) {
    if (count() == 1 || all.size() > kMaxExtent / 2) return false;
    // Each thread counts a run of the boxes, and then files that run.
    const int64_t runs = lesser(threads.count(), 16), step = ceil_div(all.size(), runs);
    const Scratch<Place> places(all.size());
    std::vector<std::vector<int>> cursors(runs);
    std::atomic<bool> is_wasteful = false;
    threads.parallel_ranges(all.size(), step, [&](int64_t begin, int64_t end) {
      place(all.subspan(begin, end - begin), places.data() + begin);
      std::vector<int> counts(count());
      for (int64_t i = begin, left = 1.5 * (end - begin); i < end; ++i) {
        if ((left -= places[i].tiles()) < 0) return is_wasteful.store(true);
        for_each_part(places[i], [&](int64_t part) { ++counts[part]; });
      }
      cursors[begin / step] = std::move(counts);
    });
    if (is_wasteful) return false;

    int total = 0;
    for (int64_t part = 0; part < count(); ++part) {
      starts_.push_back(total);
      for (std::vector<int>& run : cursors) total += std::exchange(run[part], total);
    }
    starts_.push_back(total);
    members_ = Scratch<Candidate<Key>>(total);
    threads.parallel_ranges(all.size(), step, [&](int64_t begin, int64_t end) {
      std::vector<int> next = cursors[begin / step];  // A copy shares no cache line.
      for (int64_t i = begin; i < end; ++i)
        for_each_part(places[i], [&](int64_t part) { members_[next[part]++] = all[i]; });
    });
    return true;
  }

  // Calls note(index, verdict) for each box of each part, on this thread.
  template <typename Note>
  void settle(const Threads& threads, Note note) {
    threads.parallel_for(count(), [&](int64_t part) {
      settle_part({members_.data() + starts_[part], members_.data() + starts_[part + 1]});
    });
    for (int i = 0; i < starts_.back(); ++i) note(members_[i].index, Verdict(members_[i].key));
  }

 private:
  // Open boxes drop none, so a pile of them would make each test slow.
  static constexpr int kMostOpen = 1024;
  // Fewer tiles, or smaller ones, cost more than they save.
  static constexpr int kLeastTiles = 8;
  static constexpr T kLeastBoxesAcrossATile = 16;

  struct Place {
    uint8_t x1, y1, x2, y2;
    uint32_t share;

    int tiles() const { return (x2 - x1 + 1) * (y2 - y1 + 1); }
  };

  int64_t tiles() const { return across_.count * down_.count; }
  int64_t count() const { return tiles() * shares_; }

  double share_of_largest_class(Candidates<T> all) const {
    if (!problem_.classes.data) return 1;
    constexpr int kSamples = 32;
    uint64_t labels[kSamples];
    for (int i = 0; i < kSamples; ++i)
      labels[i] = problem_.classes.get(first_ + all[i * all.size() / kSamples].index);
    double most = 0;
    for (const uint64_t label : labels)
      most = greater<double>(most, std::ranges::count(labels, label));
    return most / kSamples;
  }

  void cut_tiles(Candidates<T> all, double wanted) {
    const BoxSample<Kind> sample(problem_, first_, all);
    if (sample.empty()) return;
    const auto x = [](const Corners<T>& b) { return b.x1; };
    const auto y = [](const Corners<T>& b) { return b.y1; };
    const T left = sample.quantile(0.02, x), right = sample.quantile(0.98, x);
    const T top = sample.quantile(0.02, y), bottom = sample.quantile(0.98, y);
    const auto [width, height] = sample.size_of(kLeastBoxesAcrossATile);
    const auto fitting = [](double tiles) {
      return std::clamp<double>(tiles, 1, TileAxis<T>::kMost);
    };
    const double columns = fitting((right - left) / width), rows = fitting((bottom - top) / height);
    const double share = lesser(std::sqrt(wanted / (columns * rows)), 1.);
    across_ = {
        static_cast<int>(std::clamp(std::round(columns * share), 1., lesser(columns, wanted))),
        left, right};
    down_ = {static_cast<int>(lesser(rows, std::ceil(wanted / across_.count))), top, bottom};
  }

  XLA_OPS_INLINE Place place_of(const Corners<T>& box) const {
    return {across_.tile(box.x1), down_.tile(box.y1), across_.tile(box.x2), down_.tile(box.y2), 0};
  }

  void place(Candidates<T> candidates, Place* places) const {
    std::fill_n(places, candidates.size(), Place{});
    BoxesAhead<Kind> ahead;
    for (size_t begin = 0; tiles() > 1 && begin < candidates.size(); begin += ahead.count) {
      ahead.read(problem_, first_, candidates.subspan(begin), [](int) { return false; });
      for (size_t i = 0; i < ahead.count; ++i) {
        if (!Kind::is_inert(ahead.boxes[i], T(0)))
          places[begin + i] = place_of(ahead.boxes[i].bounds);
      }
    }
    for (size_t i = 0; shares_ > 1 && i < candidates.size(); ++i) {
      const uint64_t label = problem_.classes.get(first_ + candidates[i].index);
      // Unlike the hash of KeptBoxes, or a share would fill few of its buckets.
      const uint64_t mixed = label * 0xbf58476d1ce4e5b9;
      places[i].share = ((mixed ^ mixed >> 31) * 0x94d049bb133111eb >> 32) * shares_ >> 32;
    }
  }

  template <typename Visit>
  XLA_OPS_INLINE void for_each_part(Place place, Visit visit) const {
    if (place.x1 == place.x2 && place.y1 == place.y2) [[likely]]
      return visit(place.share * tiles() + place.y1 * across_.count + place.x1);
    for (int y = place.y1; y <= place.y2; ++y) {
      for (int x = place.x1; x <= place.x2; ++x)
        visit(place.share * tiles() + y * across_.count + x);
    }
  }

  // Leaves each member's verdict in place of its key.
  void settle_part(std::span<Candidate<Key>> members) const {
    const Scratch<Candidate<Key>> spare(members.size());
    const Candidates<T> ranked = sorted_by_key(members.data(), spare.data(), members.size());
    KeptBoxes<Kind> kept = room_to_keep<Kind>(members.size(), problem_, first_, ranked);
    BoxesAhead<Kind> ahead;
    size_t done = 0;
    for (int open = 0; done < members.size() && open < kMostOpen;) {
      ahead.read(problem_, first_, ranked.subspan(done), [](int) { return false; });
      kept.expect({ahead.boxes, ahead.count}, ahead.labels);
      for (size_t i = 0; i < ahead.count; ++i, ++done) {
        const auto& box = ahead.boxes[i];
        const bool on_border =
            tiles() > 1 && !Kind::is_inert(box, T(0)) && place_of(box.bounds).tiles() > 1;
        const Verdict verdict = kept.admit(box, ahead.labels[i], on_border);
        members[done] = {Key(verdict), ranked[done].index};
        open += verdict == Verdict::kOpen;
      }
    }
    if (done == members.size()) return;
    // The kept boxes have not met all their rivals.
    for (size_t i = 0; i < members.size(); ++i) {
      if (i >= done || members[i].key != Key(Verdict::kDropped))
        members[i] = {Key(Verdict::kOpen), ranked[i].index};
    }
  }

  const Nms& problem_;
  int64_t first_;
  TileAxis<T> across_, down_;
  uint64_t shares_ = 1;
  std::vector<int> starts_;  // Of each part in `members_`, and then its end.
  Scratch<Candidate<Key>> members_;
};

XLA_OPS_END_ISA
