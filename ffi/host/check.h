#pragma once

#include "runtime/target.h"

namespace xla_ops::host {

// Lets a compiled program raise on the CPU, with no call into Python. Its operand is int32, and its
// result the same. A number n above 0 there fails with line n of the attribute "messages".
Handler* check_handler();

}  // namespace xla_ops::host
