#include "nms/parts.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// Writes an image's results. `settled`, if not null, marks the boxes that are kept already. At most
// `open` others are left.
template <typename Kind, typename T = typename Kind::T>
void suppress(const Nms problem, int64_t image, Ranking<T>& ranking, int open,
              const bool* settled) {
  const auto is_kept = [settled](int index) { return settled != nullptr && settled[index]; };
  const int64_t first = image * problem.boxes_per_image, row = image * problem.limit;
  const int limit = lesser(problem.limit, problem.boxes_per_image);
  int64_t wanted = limit + limit / int64_t{2} + 32;
  Candidates<T> candidates = ranking.next(wanted);
  KeptBoxes<Kind> kept = room_to_keep<Kind>(lesser(limit, open), problem, first, candidates);
  BoxesAhead<Kind> ahead;
  int count = 0;
  while (count < limit && !(candidates.empty() && ranking.finished())) {
    if (candidates.empty()) candidates = ranking.next(wanted *= 3);
    const Candidates<T> next = ahead.read(problem, first, candidates, is_kept);
    candidates = candidates.subspan(next.size());
    kept.expect({ahead.boxes, ahead.count}, ahead.labels);
    for (size_t i = 0, read = 0; i < next.size() && count < limit; ++i) {
      const int index = next[i].index;
      if (!is_kept(index)) {
        const size_t at = read++;
        if (kept.admit(ahead.boxes[at], ahead.labels[at]) != Verdict::kKept) continue;
      }
      problem.indices.set(row + count++, index);
    }
  }
  for (int i = count; i < problem.limit; ++i) problem.indices.set(row + i, -1);
  problem.counts.set(image, count);
}

// Parts visit every box, which a search that stops early need not.
bool may_use_parts(const Nms& problem) {
  return problem.boxes_per_image >= kLeastBoxesForParts &&
         problem.limit >= problem.boxes_per_image / 4;
}

template <typename Kind, typename T = typename Kind::T>
void suppress_image(Nms problem, int64_t image, const Threads& threads) {
  if (problem.thresholds.data) problem.iou_threshold = problem.iou_limit<T>(image);
  Ranking<T> ranking(problem, image);
  const Candidates<T> all = may_use_parts(problem) ? ranking.unsorted() : Candidates<T>{};
  if (all.size() >= kLeastBoxesForParts) {
    Parts<Kind> parts(problem, image * problem.boxes_per_image, all);
    if (parts.fill(all, threads)) {
      const Scratch<bool> is_kept(problem.boxes_per_image);
      int open = 0;
      parts.settle(threads, [&](int index, Verdict verdict) {
        ranking.remove_if(verdict == Verdict::kDropped, index);
        is_kept[index] = verdict == Verdict::kKept;
        open += verdict == Verdict::kOpen;
      });
      return suppress<Kind>(problem, image, ranking, open, is_kept.data());
    }
  }
  suppress<Kind>(problem, image, ranking, problem.boxes_per_image, nullptr);
}

template <typename Kind>
void run(const Nms& problem, const Threads& all_threads) {
  const double visited = lesser<double>(problem.boxes_per_image, 2. * problem.limit);
  const Threads threads =
      all_threads.for_nanoseconds(problem.images * (30 * visited + 2. * problem.boxes_per_image));
  const bool within_image = may_use_parts(problem) && 2 * problem.images <= threads.count();
  (within_image ? Threads{} : threads).parallel_for(problem.images, [&](int64_t image) {
    suppress_image<Kind>(problem, image, within_image ? threads : Threads{});
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Nms& problem, const Threads& threads) {
  if (problem.form == BoxForm::kVolumetric)
    (problem.in_double ? run<Volumetric<double>> : run<Volumetric<float>>)(problem, threads);
  else if (problem.form == BoxForm::kRotated)
    (problem.in_double ? run<Rotated<double>> : run<Rotated<float>>)(problem, threads);
  else
    (problem.in_double ? run<Upright<double>> : run<Upright<float>>)(problem, threads);
}

}  // namespace xla_ops
