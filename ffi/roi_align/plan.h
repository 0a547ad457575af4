// The weights of every box of a call, worked out once, and the order in which to visit them.
#pragma once

#include <bit>

#include "roi/planes.h"
#include "roi_align/weights.h"

namespace xla_ops {

template <typename T>
class WeightPlan {
 public:
  // `direction` is the call's. Its matrices are as `form` says.
  WeightPlan(const RoiProblem& problem, Direction direction, WeightForm form,
             const Threads& threads)
      : problem_(problem),
        form_(form),
        store_shift_(std::bit_width(uint64_t(problem.boxes()) / 256 | 63)),
        stores_(ceil_div(problem.boxes(), 1 << store_shift_)),
        budget_(weight_budget(problem)),
        places_(problem.boxes()),
        planes_(problem, direction, add_all(threads)) {}

  const Planes& planes() const { return planes_; }

  // Weights that found no room in the plan are worked out again in `spare`.
  [[gnu::always_inline]] BoxWeights<T> weights(int box, WeightStore<T>& spare) const {
    const auto [ints, weights] = places_[box];
    if (ints < 0) [[unlikely]]
      return weights_again(box, spare);
    return stores_[box >> store_shift_].at({size_t(ints), size_t(weights)});
  }

 private:
  struct Place {
    int ints = -1, weights = -1;
  };

  [[gnu::noinline]] BoxWeights<T> weights_again(int box, WeightStore<T>& spare) const {
    spare.truncate({});
    return spare.at(spare.append(problem_, read_box<T>(problem_, box), form_));
  }

  std::vector<PlacedBox> add_all(const Threads& threads) {
    std::vector<PlacedBox> placed(problem_.boxes());
    threads.for_nanoseconds(300. * problem_.boxes())
        .parallel_ranges(problem_.boxes(), 1 << store_shift_, [&](int64_t begin, int64_t end) {
          for (int64_t box = begin; box < end; ++box) placed[box] = add(static_cast<int>(box));
        });
    return placed;
  }

  PlacedBox add(int index) {
    const Box<T> box = read_box<T>(problem_, index);
    if (box.kind != BoxKind::kOnMap) return {.box = index};

    WeightStore<T>& store = stores_[index >> store_shift_];
    const auto place = store.append(problem_, box, form_);
    const auto [rows, columns] = store.at(place);
    if (rows.pixel_count == 0 || columns.pixel_count == 0) {
      store.truncate(place);
      return {.box = index};
    }
    const auto [top, bottom] = std::ranges::minmax(std::span(rows.pixels, rows.pixel_count));
    if (store.bytes() * std::ssize(stores_) > budget_)
      store.truncate(place);
    else
      places_[index] = {static_cast<int>(place.ints), static_cast<int>(place.weights)};
    return PlacedBox::on(problem_, box, index, top, bottom);
  }

  const RoiProblem& problem_;
  WeightForm form_;
  int store_shift_;  // A store holds 2^this boxes.
  std::vector<WeightStore<T>> stores_;
  int64_t budget_;
  std::vector<Place> places_;
  Planes planes_;
};

}  // namespace xla_ops
