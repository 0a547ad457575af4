#include "runtime/isa.h"

#include <algorithm>
#include <atomic>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "runtime/call.h"

namespace xla_ops {
namespace {

// In the order of Isa. Each needs all before it.
constexpr const char* kNames[] = {"baseline", "avx2", "avx512", "avx512_vnni"};

#ifdef __x86_64__
// clang 16's __builtin_cpu_supports does not know this one.
bool has_f16c() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}
#endif

Isa best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c() ||
      !__builtin_cpu_supports("bmi2")) {
    return Isa::kBaseline;
  }
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return Isa::kAvx2;
  }
  return __builtin_cpu_supports("avx512vnni") ? Isa::kAvx512Vnni : Isa::kAvx512;
#else
  return Isa::kBaseline;
#endif
}

std::atomic<Isa> selected = best_isa();

}  // namespace

std::vector<std::string> supported_isas() {
  return {kNames, kNames + static_cast<int>(best_isa()) + 1};
}

void select_isa(std::string_view name) {
  const std::vector<std::string> names = supported_isas();
  const auto found = std::find(names.begin(), names.end(), name);
  std::string choices;
  for (const std::string& choice : names) choices += (choices.empty() ? "" : ", ") + choice;
  require(found != names.end(), "the instruction set (XLA_OPS_ISA) must be one that this ",
          "processor has (", choices, "), got '", name, "'");
  selected = static_cast<Isa>(found - names.begin());
}

Isa selected_isa() { return selected.load(std::memory_order_relaxed); }
std::string selected_isa_name() { return kNames[static_cast<int>(selected_isa())]; }

bool has_fast_bfloat16() {
#ifdef __x86_64__
  // Intel's processors have the instruction too, but at half the rate of a float32 multiply-add.
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

}  // namespace xla_ops
