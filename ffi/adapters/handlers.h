// Finds the handler that a node names: one of ours, or one of another package.
#pragma once

#include <string>
#include <utility>

#include "runtime/target.h"

namespace xla_ops::adapters {

// Where another package's handler was when the model was exported.
struct Origin {
  // The namespace of its operator, the name of its library's file, and its own name there.
  std::string space, library, symbol;
};

// Python lends each one that it defines, for as long as the process lasts.
void lend_handler(const std::string& target, const std::string& platform, Handler* handler);

// The path of its library, and the name that it is exported under, if it is.
std::pair<std::string, std::string> symbol_of(Handler* handler);

// Both throw, with what to do, if there is none.
Handler* own_handler(const std::string& target, const std::string& platform);
Handler* foreign_handler(const std::string& target, const std::string& platform,
                         const Origin& origin);

// Obeys XLA_OPS_ISA, the first time.
void select_isa_from_environment();

}  // namespace xla_ops::adapters
