#include "runtime/window.h"

#include "runtime/call.h"

namespace xla_ops {

AxisWindow AxisWindow::parse(const Call& call, const std::string& name, int64_t extent,
                             int64_t out_extent, int64_t kernel, bool transposed) {
  const int64_t stride = call.attribute<int64_t>("stride_" + name);
  const int64_t pad = call.attribute<int64_t>("pad_" + name);
  const int64_t dilation = call.attribute<int64_t>("dilation_" + name);
  for (const int64_t size : {extent, out_extent, kernel, stride, dilation}) {
    require(size >= 1 && size <= kMaxExtent,
            "the sides of the maps and the kernel, stride and dilation must be at least 1 and "
            "below 2^31, got ",
            size);
  }
  require(pad >= 0 && pad <= kMaxExtent, "padding must be at least 0 and below 2^31, got ", pad);
  require((out_extent - 1) * (transposed ? 1 : stride) + (kernel - 1) * dilation + pad < kMaxExtent,
          "the sides of the padded map must be below 2^31");
  return {int(extent), int(out_extent), int(kernel), int(stride), int(pad), int(dilation)};
}

}  // namespace xla_ops
