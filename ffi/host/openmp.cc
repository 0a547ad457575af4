#include "host/openmp.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace xla_ops::host {
namespace {

// GNU's entry point, which LLVM's and Intel's runtimes export too.
using GompParallel = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);
GompParallel* gomp_parallel = nullptr;

// GNU's runtime does not survive a fork: the child waits for threads that only its parent has.
// So the pool is ended before each fork, and each process starts another when it needs one.
using Pause = int(int kind);
constexpr int kPauseSoft = 1;
Pause* pause_all = nullptr;
// Whether this process may hold such a dead pool all the same.
bool is_pool_dead = false;

// Whether this process came from a fork with no exec since. See "flags" in proc_pid_stat(5).
bool was_forked() {
  constexpr unsigned kForkNoExec = 0x40;
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return flags & kForkNoExec;
}

void prepare_for_forks(void* library) {
  if (dlsym(library, "__kmpc_fork_call")) return;  // LLVM's and Intel's see to it themselves.
  pause_all = reinterpret_cast<Pause*>(dlsym(library, "omp_pause_resource_all"));
  is_pool_dead = was_forked();
  static thread_local bool has_ended;
  pthread_atfork([] { has_ended = !is_pool_dead && pause_all && pause_all(kPauseSoft) == 0; },
                 nullptr, [] { is_pool_dead = !has_ended; });
}

void on_new_threads(int workers, const std::function<void()>& work) {
  std::vector<std::jthread> others;
  try {
    for (int worker = 1; worker < workers; ++worker) others.emplace_back(std::cref(work));
  } catch (const std::system_error&) {  // Those that did start share all the work.
  }
  work();
}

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
    const bool is_first = gomp_parallel == nullptr;
    gomp_parallel = reinterpret_cast<GompParallel*>(dlsym(handle, "GOMP_parallel"));
    if (is_first && gomp_parallel) prepare_for_forks(handle);
  }
  return gomp_parallel != nullptr;
}

OpenMpTeam::OpenMpTeam(int count)
    : count_(gomp_parallel ? count : 1),
      // Always the whole team: libgomp ends the threads that a smaller one leaves out.
      spread_([count](int workers, const std::function<void()>& work) {
        if (is_pool_dead) return on_new_threads(workers, work);
        Region region{work, workers};
        gomp_parallel(Region::enter, &region, count, 0);
      }) {}

}  // namespace xla_ops::host
