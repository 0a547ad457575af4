// Each warp runs as far as it can before the next one starts. Where its lanes part, those that are
// earliest in the code go first, which brings them together again.
#include <algorithm>
#include <cfenv>

#include "../cuda_emulator/include/grid.h"
#include "machine.h"

namespace ptx {
namespace {

using Flow = Instruction::Flow;

class Runner {
 public:
  void prepare(const Kernel& kernel, Block& block, int first_thread, int threads) {
    code_ = &kernel.code;
    warp_.block = &block;
    warp_.registers.resize(std::max<size_t>(kernel.registers, warp_.registers.size()));
    for (const auto& [place, value] : kernel.constants) warp_[place].fill(value);
    for (int lane = 0; lane < kLanes; ++lane) warp_[kThreadIndex][lane] = first_thread + lane;
    warp_[kBlockSize].fill(threads);
    lanes_ = kAllLanes >> std::max(first_thread + kLanes - threads, 0);
  }

  void start(unsigned block) {
    warp_[kBlockIndex].fill(block);
    paths_.assign(1, {0, alive_ = lanes_});
  }

  // Whether it has stopped at a barrier of the block, and not at its end.
  bool advance() {
    while (!paths_.empty()) {
      const auto next = std::ranges::find_if(paths_, [&](Path path) { return !waits(path); });
      if (next == paths_.end()) fail_at(paths_[0].place, "lanes wait for others that never come");
      const Path path = *next;
      if (const Instruction& barrier = code_->at(path.place); barrier.flow == Flow::kWholeBlock) {
        if (barrier.vote >= 0) warp_.block->vote |= (warp_.lanes_where(barrier.vote) & alive_) != 0;
        return true;
      }
      const auto later = paths_.erase(next);
      follow(path, later == paths_.end() ? code_->size() : later->place);
    }
    return false;
  }

  void pass_barrier() {
    if (!paths_.empty()) (*code_)[paths_[0].place++].run(warp_, alive_);
  }

 private:
  struct Path {
    int place;
    Mask lanes;
  };

  bool waits(Path path) const {
    const Flow flow = code_->at(path.place).flow;
    return (flow == Flow::kWholeWarp || flow == Flow::kWholeBlock) && path.lanes != alive_;
  }

  // Up to a branch, a wait, or the place `end`, where other lanes are.
  void follow(Path path, int end) try {
    for (; path.place < end; ++path.place) {
      const Instruction& instruction = (*code_)[path.place];
      if (instruction.flow == Flow::kWholeBlock || waits(path)) break;
      if (Counts* counts = warp_.block->counts) {
        counts->instructions += instruction.is_counted;
        if (instruction.tally) ++(counts->*instruction.tally);
      }
      Mask lanes = path.lanes;
      if (instruction.guard >= 0)
        lanes &= warp_.lanes_where(instruction.guard) ^ -Mask{instruction.is_guard_negated};
      if (lanes == 0) continue;
      if (instruction.run) {
        instruction.run(warp_, lanes);
        continue;
      }
      if (instruction.flow == Flow::kBranch)
        join({instruction.target, lanes});
      else
        alive_ &= ~lanes;
      return join({path.place + 1, path.lanes & ~lanes});
    }
    join(path);
  } catch (const std::runtime_error& error) {
    fail_at(path.place, error.what());
  }

  void join(Path path) {
    if (path.lanes == 0) return;
    const auto at = std::ranges::lower_bound(paths_, path.place, {}, &Path::place);
    if (at != paths_.end() && at->place == path.place)
      at->lanes |= path.lanes;
    else
      paths_.insert(at, path);
  }

  [[noreturn]] void fail_at(int place, const std::string& reason) const {
    fail(reason + ": " + std::string(code_->at(place).text));
  }

  const std::vector<Instruction>* code_;
  Warp warp_;
  Mask lanes_, alive_;
  std::vector<Path> paths_;  // In the order of their places.
};

// XLA's threads flush subnormal numbers, and a GPU does not.
class DefaultArithmetic {
 public:
  DefaultArithmetic() { std::fegetenv(&before_), std::fesetenv(FE_DFL_ENV); }
  ~DefaultArithmetic() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
};

}  // namespace

void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
              Counts* counts) {
  static Block block;
  static std::array<Runner, 1024 / kLanes> runners;
  if (blocks == 0 || blocks > 0x7fffffff) fail("a grid must have 1 to 2^31 - 1 blocks");
  if (threads == 0 || threads > kernel.most_threads) fail("the block breaks the launch bounds");
  if (shared_bytes > block.shared.size()) fail("a block may have 48 KB of shared memory");
  const DefaultArithmetic arithmetic;
  block.shared_bytes = shared_bytes, block.counts = counts;
  const unsigned warps = (threads + kLanes - 1) / kLanes;
  const auto in_order = [](unsigned step, unsigned count) {
    return cuda_emulator::reversed ? count - 1 - step : step;
  };
  for (unsigned i = 0; i < warps; ++i)
    runners[i].prepare(kernel, block, kLanes * in_order(i, warps), threads);
  int64_t longest = 0;
  for (unsigned step = 0; step < blocks; ++step) {
    const int64_t before = counts ? counts->instructions : 0;
    std::fill_n(block.shared.begin(), shared_bytes, char(0xff));
    for (unsigned i = 0; i < warps; ++i) runners[i].start(in_order(step, blocks));
    for (bool is_at_barrier = true; is_at_barrier;) {
      is_at_barrier = block.vote = false;
      for (unsigned i = 0; i < warps; ++i) is_at_barrier |= runners[i].advance();
      for (unsigned i = 0; i < warps; ++i) runners[i].pass_barrier();
    }
    if (counts) longest = std::max(longest, counts->instructions - before);
  }
  if (counts) ++counts->launches, counts->longest_blocks += longest;
}

}  // namespace ptx
