#include "roi_align/plan.h"

#include <bit>

namespace xla_ops {

template <typename T>
WeightPlan<T>::WeightPlan(const RoiProblem& problem, Direction direction, WeightForm form,
                          const Threads& threads)
    : problem_(problem),
      form_(form),
      store_shift_(std::bit_width(uint64_t(problem.boxes()) / 256 | 63)),
      stores_(ceil_div(problem.boxes(), 1 << store_shift_)),
      budget_(weight_budget(problem)),
      places_(problem.boxes()),
      planes_(problem, direction, add_all(threads)) {}

template <typename T>
BoxWeights<T> WeightPlan<T>::weights_again(int box, WeightStore<T>& spare) const {
  spare.truncate({});
  return spare.at(spare.append(problem_, read_box<T>(problem_, box), form_));
}

template <typename T>
std::vector<PlacedBox> WeightPlan<T>::add_all(const Threads& threads) {
  std::vector<PlacedBox> placed(problem_.boxes());
  threads.for_nanoseconds(300. * problem_.boxes())
      .parallel_ranges(problem_.boxes(), 1 << store_shift_, [&](int64_t begin, int64_t end) {
        for (int64_t box = begin; box < end; ++box) placed[box] = add(static_cast<int>(box));
      });
  return placed;
}

template <typename T>
PlacedBox WeightPlan<T>::add(int index) {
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

template class WeightPlan<float>;
template class WeightPlan<double>;

}  // namespace xla_ops
