#include "linear_sum_assignment/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// (cost[, valid_rows][, valid_columns]) -> (rows, columns, count)
Assignment parse(const Call& call) {
  const Array cost = call.operand(0, "cost");
  require(cost.dtype >= DType::kF16 || bytes_of(cost.dtype) >= 4,
          "cost must have a floating type, or integers of 32 or 64 bits, got ", cost.dtype);
  const Shape batch = cost.batch(2);
  Assignment p{batch.elements(), int(cost.dim(-2)), int(cost.dim(-1)), cost.data, cost.dtype};
  require(greater(p.rows, p.columns) < 1 << 30, "cost must have fewer than 2^30 rows and columns");
  size_t next = 1;
  const auto flags = [&](const char* name, const char* attribute, int size) -> const uint8_t* {
    if (!call.attribute<bool>(attribute)) return nullptr;
    const Array valid = call.operand(next++, name).require_dtype(DType::kBool);
    return static_cast<const uint8_t*>(valid.require_shape(batch, {size}).data);
  };
  p.valid_rows = flags("valid_rows", "has_valid_rows", p.rows);
  p.valid_columns = flags("valid_columns", "has_valid_columns", p.columns);
  p.maximize = call.attribute<bool>("maximize");
  p.cost_limit = call.optional_attribute<double>("cost_limit").value_or(kInfinity<double>);
  // As a comparison with the costs would round it.
  if (cost.dtype >= DType::kF16 && cost.dtype != DType::kF64) p.cost_limit = float(p.cost_limit);
  p.raise_on_failure = call.optional_attribute<bool>("raise_on_failure").value_or(false);
  p.matched_rows = call.result(0, "rows").require_shape(batch, {p.pairs()}).as_indices();
  p.matched_columns = call.result(1, "columns").require_shape(batch, {p.pairs()}).as_indices();
  p.counts = call.result(2, "count").require_shape(batch, {}).as_indices();
  p.workspace = Workspace::after(call, 3);
  return p;
}

const bool defined = define_target<parse>("xla_ops_linear_sum_assignment_v1");

}  // namespace
}  // namespace xla_ops
