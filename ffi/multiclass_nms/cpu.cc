// A thread takes an image. It shortlists the best candidates, visits them as NMS does, and goes
// back for a longer list only if it needs one.
#include "multiclass_nms/problem.h"
#include "multiclass_nms/shortlist.h"
#include "nms/greedy.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// Calls body(the image's first score), in its stored type.
template <typename T, typename Body>
XLA_OPS_INLINE void with_scores(const MulticlassNms& problem, int64_t image, Body body) {
  with_elements<T>({const_cast<void*>(problem.scores.data), problem.scores.dtype},
                   [&](const auto* scores) { body(scores + problem.score_place(image, 0, 0)); });
}

template <typename T>
void scan_every_class(const MulticlassNms& p, int64_t image, Shortlist<T>& list) {
  const int boxes = p.boxes_per_image, classes = p.class_count;
  // Lines of neighbouring scores. Boxes that follow one another with no gap make one line.
  const bool by_class = p.class_step != 1, is_dense = !by_class && p.box_step == classes;
  const int64_t lines = by_class ? classes : is_dense ? 1 : boxes;
  const int64_t length = by_class ? boxes : is_dense ? int64_t{boxes} * classes : classes;
  const int64_t pitch = by_class ? p.class_step : p.box_step;
  const int line_step = by_class ? 1 : classes, step = by_class ? classes : 1;
  with_scores<T>(p, image, [&](const auto* scores) {
    for (int64_t line = 0; line < lines; ++line) {
      list.scan(scores + line * pitch, length, [&](int i) {
        const int index = line * line_step + i * step;
        return !p.valid || p.is_valid(image, index / classes, index % classes) ? index : -1;
      });
    }
  });
}

// Each box's best valid score, or minus infinity.
template <typename T>
void find_best_scores(const MulticlassNms& p, int64_t image, T* best) {
  constexpr int lanes = kLanes<T>;
  const int boxes = p.boxes_per_image, classes = p.class_count;
  std::fill_n(best, round_up(boxes, lanes), -kInfinity<T>);
  with_scores<T>(p, image, [&](const auto* scores) {
    if (p.class_step != 1 && !p.valid_by_class) {
      for (int label = 0; label < classes; ++label, scores += p.class_step) {
        for (int64_t i = 0; i < boxes; i += lanes)
          store(best + i,
                lane_max(load(scores + i, lesser<int64_t>(boxes - i, lanes)), load(best + i)));
      }
      return;
    }
    for (int box = 0; box < boxes; ++box, scores += p.box_step) {
      T top = -kInfinity<T>;
      if (classes >= lanes && !p.valid_by_class) {
        Vec<T> tops = splat(top);
        for (int64_t i = 0; i < classes; i += lanes)
          tops = lane_max(load(scores + lesser<int64_t>(i, classes - lanes)), tops);
        top = largest_lane(tops);
      } else {
        for (int label = 0; label < classes; ++label) {
          if (p.is_valid(image, box, label)) top = greater<T>(top, scores[label * p.class_step]);
        }
      }
      best[box] = top;
    }
  });
}

template <typename T>
int first_label_with(const MulticlassNms& p, int64_t image, int box, T score) {
  int label = 0;
  while (label < p.class_count - 1 &&
         !(p.scores.get<T>(p.score_place(image, box, label)) == score &&
           p.is_valid(image, box, label)))
    ++label;
  return label;
}

template <typename T>
KeptBoxes<Upright<T>> room_for(const MulticlassNms& p, int64_t image, int most,
                               Candidates<T> list) {
  Candidate<ScoreKey<T>> sample[BoxSample<Upright<T>>::kMost];
  const size_t size = lesser(std::size(sample), list.size());
  for (size_t i = 0; i < size; ++i)
    sample[i].index = list[i * list.size() / size].index / (p.boxes_by_class ? 1 : p.class_count);
  const auto [width, height] =
      cell_for<Upright<T>>(most, p, p.place_in(p.boxes_by_class, image, 0, 0), {sample, size});
  return {p.iou_limit<T>(image), most, !p.class_agnostic, width, height};
}

// Writes the kept candidates, and gives their count.
template <typename T>
int suppress(const MulticlassNms& p, int64_t image) {
  const int64_t total = int64_t{p.boxes_per_image} * (p.multi_label ? p.class_count : 1);
  int64_t unvisited = lesser<int64_t>(total, p.max_candidates);
  const int limit = lesser<int64_t>(p.limit, unvisited);
  if (limit == 0 || p.class_count == 0) return 0;
  const Scratch<T> best(p.multi_label ? 0 : round_up(p.boxes_per_image, kLanes<T>));
  if (!p.multi_label) find_best_scores(p, image, best.data());

  // Lists grow to a share of the scores, which bounds both the memory and the number of passes.
  int64_t wanted = 2 * int64_t{limit} + 256;
  const int64_t longest = std::max({wanted, int64_t{1} << 16, total / 32});
  std::optional<KeptBoxes<Upright<T>>> kept;
  int count = 0;
  for (auto last = Shortlist<T>::kStart;; wanted = lesser(8 * wanted, longest)) {
    Shortlist<T> list(lesser(wanted, unvisited), p.score_floor<T>(image), last);
    if (p.multi_label) {
      scan_every_class(p, image, list);
    } else {
      list.scan(best.data(), p.boxes_per_image, [&](int box) {
        return p.valid_by_class || p.is_valid(image, box, 0) ? box * p.class_count : -1;
      });
    }
    const Candidates<T> candidates = list.sorted();
    if (!kept) kept.emplace(room_for<T>(p, image, limit, candidates));
    for (const auto& candidate : candidates) {
      const int box = candidate.index / p.class_count;
      const int label = p.multi_label ? candidate.index % p.class_count
                                      : first_label_with(p, image, box, best[box]);
      const Corners<T> corners = p.corners<T>(image, box, label);
      if (kept->admit({corners, corners.area()}, p.class_agnostic ? 0 : label) == Verdict::kKept) {
        p.indices.set(image * p.limit + count, box), p.labels.set(image * p.limit + count, label);
        ++count;
      }
      if (count == limit || --unvisited == 0) return count;
    }
    if (list.is_complete()) return count;
    last = candidates.back();
  }
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const MulticlassNms& problem, const Threads& threads) {
  const double scores = double(problem.boxes_per_image) * problem.class_count;
  threads
      .for_nanoseconds(problem.images *
                       (0.15 * scores + 100 * lesser<double>(scores, problem.limit)))
      .parallel_for(problem.images, [&](int64_t image) {
        const int count = (problem.in_double ? suppress<double> : suppress<float>)(problem, image);
        for (int64_t i = image * problem.limit + count; i < (image + 1) * problem.limit; ++i)
          problem.indices.set(i, -1), problem.labels.set(i, -1);
        problem.counts.set(image, count);
      });
}

}  // namespace xla_ops
