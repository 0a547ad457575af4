#include "adapters/handlers.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace xla_ops::adapters {
namespace {

constexpr const char* kLibraries = "XLA_OPS_LIBRARIES";

std::mutex lent_mutex;
std::map<std::pair<std::string, std::string>, Handler*> lent;

// Only the library's own: dlsym would also give those of the libraries that it needs.
Handler* exported_by(const std::string& path, const std::string& symbol) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(std::string(kLibraries) + ": " + dlerror());
  void* address = dlsym(library, symbol.c_str());
  link_map *own = nullptr, *holder = nullptr;
  Dl_info info;
  dlinfo(library, RTLD_DI_LINKMAP, &own);
  if (address) dladdr1(address, &info, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP);
  return holder == own ? reinterpret_cast<Handler*>(address) : nullptr;
}

}  // namespace

void lend_handler(const std::string& target, const std::string& platform, Handler* handler) {
  const std::lock_guard lock(lent_mutex);
  lent[{target, platform}] = handler;
}

std::pair<std::string, std::string> symbol_of(Handler* handler) {
  Dl_info info{};
  void* address = reinterpret_cast<void*>(handler);
  if (!dladdr(address, &info)) return {};
  return {info.dli_fname, info.dli_saddr == address ? info.dli_sname : ""};
}

Handler* own_handler(const std::string& target, const std::string& platform) {
  select_isa_from_environment();
  const auto found = std::ranges::find(targets(), target, &Target::name);
  require(found != targets().end(), "this xla-ops has no target ", target,
          ". Load the library of the release that exported the model, or of a later one");
  Handler* handler = platform == "cpu" ? found->cpu : found->cuda;
  require(handler != nullptr, target, ": this xla-ops was built with no kernel for ", platform,
          ". Reinstall it with nvcc on the PATH");
  return handler;
}

// A model never chooses what is loaded. The environment does, as "namespace=path:namespace=path".
Handler* foreign_handler(const std::string& target, const std::string& platform,
                         const Origin& origin) {
  if (const std::lock_guard lock(lent_mutex); lent.contains({target, platform})) {
    return lent[{target, platform}];
  }
  require(!origin.symbol.empty(), target,
          " runs only where Python has imported its package, since ", origin.library,
          " does not export its handler as a symbol");
  const char* listed = std::getenv(kLibraries);
  std::istringstream entries(listed ? listed : "");
  const std::string start = origin.space + "=";
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.starts_with(start)) continue;
    if (Handler* found = exported_by(entry.substr(start.size()), origin.symbol)) return found;
  }
  throw std::invalid_argument(target + " needs " + origin.symbol + " from another package. Set " +
                              kLibraries + "=" + start + "/path/to/" + origin.library +
                              ", or in Python import that package first");
}

void select_isa_from_environment() {
  [[maybe_unused]] static const bool is_done = [] {
    const char* forced = std::getenv("XLA_OPS_ISA");
    if (forced != nullptr && *forced != '\0') select_isa(forced);
    return true;
  }();
}

}  // namespace xla_ops::adapters
