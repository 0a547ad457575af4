#include <vector>

#include "nms/kept_boxes.h"
#include "nms/ranking.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename T>
using Candidates = std::span<const Candidate<ScoreKey<T>>>;

// The kept boxes of one image, or of a share of its classes, in order.
template <typename T>
struct Survivors {
  Scratch<Candidate<ScoreKey<T>>> items;
  int count = 0;
};

// Cells a few times the size of a typical box. A short list is faster to scan whole.
template <typename Kind, typename T = typename Kind::T>
std::pair<T, T> cell_size(const Nms& problem, int64_t first, Candidates<T> candidates) {
  constexpr int kSamples = 63;
  T widths[kSamples], heights[kSamples];
  int count = 0;
  if (lesser(problem.limit, problem.boxes_per_image) > 512 && !candidates.empty()) {
    int64_t indices[kSamples];
    typename Kind::Box boxes[kSamples];
    for (int i = 0; i < kSamples; ++i)
      indices[i] = first + candidates[i * candidates.size() / kSamples].index;
    Kind::read(problem.boxes, indices, kSamples, boxes);
    for (const auto& box : boxes) {
      if (Kind::is_inert(box, T(0))) continue;
      widths[count] = box.bounds.x2 - box.bounds.x1;
      heights[count++] = box.bounds.y2 - box.bounds.y1;
    }
  }
  if (count == 0) return {kInfinity<T>, kInfinity<T>};
  const auto size_from = [count](T* lengths) {
    std::nth_element(lengths, lengths + count / 2, lengths + count);
    return std::clamp<T>(Kind::kBoxesAcrossACell * lengths[count / 2], 1e-30, 1e30);
  };
  return {size_from(widths), size_from(heights)};
}

template <typename Kind, typename Filter, typename T = typename Kind::T>
Survivors<T> suppress(const Nms& problem, int64_t image, Filter mine) {
  const int64_t first = image * problem.boxes_per_image;
  const int limit = lesser(problem.limit, problem.boxes_per_image);
  Survivors<T> survivors{Scratch<Candidate<ScoreKey<T>>>(limit)};
  if (limit == 0) return survivors;

  Ranking<T> ranking(problem, image, mine);
  int64_t wanted = limit + limit / int64_t{2} + 32;
  Candidates<T> candidates = ranking.next(wanted);
  const auto [width, height] = cell_size<Kind>(problem, first, candidates);
  KeptBoxes<Kind> kept(static_cast<T>(problem.iou_threshold), limit, problem.classes, width,
                       height);
  for (int count = 0;; candidates = ranking.next(wanted *= 3)) {
    // Reading boxes ahead, in a loop of its own, lets their cache misses overlap.
    constexpr size_t kAhead = KeptBoxes<Kind>::kMostExpected;
    for (size_t begin = 0; begin < candidates.size() && count < limit; begin += kAhead) {
      const Candidates<T> next =
          candidates.subspan(begin, lesser(kAhead, candidates.size() - begin));
      typename Kind::Box boxes[kAhead];
      int64_t indices[kAhead];
      for (size_t i = 0; i < next.size(); ++i) indices[i] = first + next[i].index;
      Kind::read(problem.boxes, indices, next.size(), boxes);
      kept.expect({boxes, next.size()}, indices);
      for (size_t i = 0; i < next.size() && count < limit; ++i) {
        if (kept.admit(boxes[i], indices[i])) survivors.items[count++] = next[i];
      }
    }
    survivors.count = count;
    if (count == limit || ranking.finished()) return survivors;
  }
}

template <typename T>
Survivors<T> merge(const Survivors<T>& a, const Survivors<T>& b) {
  const int count = a.count + b.count;
  Survivors<T> merged{Scratch<Candidate<ScoreKey<T>>>(count), count};
  auto *from_a = a.items.data(), *from_b = b.items.data(), *to = merged.items.data();
  const auto end_a = from_a + a.count, end_b = from_b + b.count;
  while (from_a != end_a && from_b != end_b) {
    const bool b_first = (from_b->key < from_a->key) |
                         ((from_b->key == from_a->key) & (from_b->index < from_a->index));
    *to++ = *(b_first ? from_b : from_a);
    from_b += b_first;
    from_a += !b_first;
  }
  std::copy(from_b, end_b, std::copy(from_a, end_a, to));
  return merged;
}

template <typename T>
void write_results(const Nms& problem, int64_t image, const Survivors<T>& survivors) {
  const Nms local = problem;  // Lets the compiler see that the stores leave it alone.
  const int count = lesser(survivors.count, local.limit);
  const int64_t first = image * local.limit;
  for (int i = 0; i < count; ++i) local.write(local.indices, first + i, survivors.items[i].index);
  for (int i = count; i < local.limit; ++i) local.write(local.indices, first + i, -1);
  local.write(local.counts, image, count);
}

// Classes never meet, so each thread takes a share of them.
template <typename Kind, typename T = typename Kind::T>
Survivors<T> suppress_by_class(const Nms& problem, int64_t image, const Threads& threads) {
  const uint64_t shares = threads.count();
  std::vector<Survivors<T>> parts(shares);
  threads.parallel_for(shares, [&](uint64_t share) {
    parts[share] = suppress<Kind>(problem, image, [=, classes = problem.classes](int64_t index) {
      return (classes.get(index) * 0x9e3779b97f4a7c15 >> 32) * shares >> 32 == share;
    });
  });
  for (uint64_t step = 1; step < shares; step *= 2) {
    threads.parallel_for(ceil_div(shares - step, 2 * step), [&](int64_t pair) {
      Survivors<T>* left = &parts[2 * step * pair];
      *left = merge<T>(*left, left[step]);
    });
  }
  return std::move(parts[0]);
}

template <typename Kind, typename T = typename Kind::T>
void run(const Nms& problem, const Threads& threads) {
  const double visited = lesser<double>(problem.boxes_per_image, 2. * problem.limit);
  // Each share scans all boxes, so many shares would gain nothing.
  const Threads sharers = threads.for_nanoseconds(10 * visited).at_most(8);
  if (problem.classes.data && problem.images < sharers.count()) {
    for (int64_t image = 0; image < problem.images; ++image) {
      write_results<T>(problem, image, suppress_by_class<Kind>(problem, image, sharers));
    }
    return;
  }
  threads.for_nanoseconds(problem.images * (30 * visited + 2. * problem.boxes_per_image))
      .parallel_for(problem.images, [&](int64_t image) {
        write_results<T>(problem, image,
                         suppress<Kind>(problem, image, [](int64_t) { return true; }));
      });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Nms& problem, const Threads& threads) {
  if (problem.rotated)
    (problem.in_double ? run<Rotated<double>> : run<Rotated<float>>)(problem, threads);
  else
    (problem.in_double ? run<Upright<double>> : run<Upright<float>>)(problem, threads);
}

}  // namespace xla_ops
