// The weights of every box of a call, worked out once, and the order in which to visit them.
#pragma once

#include "roi/planes.h"
#include "roi_align/weights.h"

namespace xla_ops {

template <typename T>
class WeightPlan {
 public:
  // `direction` is the call's. Its matrices are as `form` says.
  WeightPlan(const RoiProblem& problem, Direction direction, WeightForm form,
             const Threads& threads);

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

  BoxWeights<T> weights_again(int box, WeightStore<T>& spare) const;
  std::vector<PlacedBox> add_all(const Threads& threads);
  PlacedBox add(int index);

  const RoiProblem& problem_;
  WeightForm form_;
  int store_shift_;  // A store holds 2^this boxes.
  std::vector<WeightStore<T>> stores_;
  int64_t budget_;
  std::vector<Place> places_;
  Planes planes_;
};

}  // namespace xla_ops
