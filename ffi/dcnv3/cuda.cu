// The kernels of attention know the window.
#include "dcnv3/problem.h"
#include "runtime/kernel.h"

namespace xla_ops {

template <>
void run_cuda(const Attention& problem, Stream stream);
template <>
void run_cuda(const AttentionBackward& problem, Stream stream);

template <>
void run_cuda(const Dcn& problem, Stream stream) {
  run_cuda<Attention>(problem, stream);
}

template <>
void run_cuda(const DcnBackward& problem, Stream stream) {
  run_cuda<AttentionBackward>(problem, stream);
}

}  // namespace xla_ops
