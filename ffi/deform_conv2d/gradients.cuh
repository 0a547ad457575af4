// The two halves of the backward pass. `grad` is the output's gradient, from `prepare_map`.
// Each gets a copy of the arena, so they take the same memory in turn.
#pragma once

#include "deform_conv2d/columns.cuh"

namespace xla_ops {

// Of the input, offset and mask.
void map_gradients(const Columns& columns, const void* grad, const DeformArrays& gradients,
                   Arena arena, Stream stream);

// Of the weight and bias.
void parameter_gradients(const Columns& columns, const void* grad, const DeformArrays& gradients,
                         Arena arena, Stream stream);

}  // namespace xla_ops
