// Which instruction set the CPU kernels run with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace xla_ops {

// The last runs the AVX-512 build, whose integer products ask for it.
enum class Isa { kBaseline, kAvx2, kAvx512, kAvx512Vnni };

// The names of those that this processor runs, best last.
std::vector<std::string> supported_isas();
// Throws std::invalid_argument if the name is not among them.
void select_isa(std::string_view name);
Isa selected_isa();
std::string selected_isa_name();
// Whether AVX-512 multiplies bfloat16 faster than float32 here.
bool has_fast_bfloat16();

}  // namespace xla_ops
