// On the CPU, a call whose shapes are an array becomes calls that know their levels.
#pragma once

#include <functional>

#include "ms_deform_attn/problem.h"

namespace xla_ops {

// Calls run(part) for each run of images that have the same sound shapes, and fills in the results
// of the others.
void with_known_levels(const Attention&, const std::function<void(const Attention&)>& run);
void with_known_levels(const AttentionBackward&,
                       const std::function<void(const AttentionBackward&)>& run);

}  // namespace xla_ops
