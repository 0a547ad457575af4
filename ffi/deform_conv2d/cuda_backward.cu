#include "deform_conv2d/gradients.cuh"

namespace xla_ops {

template <>
void run_cuda(const DeformConvBackward& problem, Stream stream) {
  if (problem.batches == 0) return;
  Arena arena(problem.workspace);
  const Columns columns = prepare_columns(problem, arena, stream);
  const void* grad =
      prepare_map(problem, problem.output, problem.outputs(), problem.out_pixels(), arena, stream);
  parameter_gradients(columns, grad, problem.gradients, arena, stream);
  if (problem.gradients.has_maps()) map_gradients(columns, grad, problem.gradients, arena, stream);
}

}  // namespace xla_ops
