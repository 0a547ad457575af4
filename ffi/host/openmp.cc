#include "host/openmp.h"

#include <dlfcn.h>

#include <atomic>

namespace xla_ops::host {
namespace {

// GNU's entry point, which LLVM's and Intel's runtimes export too.
using GompParallel = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);
GompParallel* gomp_parallel = nullptr;

struct Region {
  const std::function<void()>& work;
  std::atomic<int> places;

  static void enter(void* data) {
    Region& region = *static_cast<Region*>(data);
    if (region.places.fetch_sub(1) > 0) region.work();
  }
};

}  // namespace

bool adopt_openmp_of(const char* library) {
  if (void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) {
    gomp_parallel = reinterpret_cast<GompParallel*>(dlsym(handle, "GOMP_parallel"));
  }
  return gomp_parallel != nullptr;
}

OpenMpTeam::OpenMpTeam(int count)
    : count_(gomp_parallel ? count : 1),
      // Always the whole team: libgomp ends the threads that a smaller one leaves out.
      spread_([count](int workers, const std::function<void()>& work) {
        Region region{work, workers};
        gomp_parallel(Region::enter, &region, count, 0);
      }) {}

}  // namespace xla_ops::host
