// DCNv3 is attention on one level, with a window. Its groups are the heads.
#pragma once

#include "ms_deform_attn/problem.h"

namespace xla_ops {

struct Dcn : Attention {};
struct DcnBackward : AttentionBackward {};

}  // namespace xla_ops
