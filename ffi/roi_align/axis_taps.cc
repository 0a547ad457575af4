#include "roi_align/axis_taps.h"

namespace xla_ops {

template <typename T>
void BoxTaps<T>::build(const RoiProblem& problem, const Box<T>& box, bool is_sampled) {
  if (is_sampled) {
    rows.build(row_samples(problem, box), problem.pooled_height);
    columns.build(column_samples(problem, box), problem.pooled_width);
  } else {
    rows.build(row_bins(problem, box, true), problem.pooled_height);
    columns.build(column_bins(problem, box, true), problem.pooled_width);
  }
}

template struct BoxTaps<float>;
template struct BoxTaps<double>;

}  // namespace xla_ops
