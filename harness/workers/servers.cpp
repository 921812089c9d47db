#include "harness/workers/servers.hpp"

#include <fmt/format.h>

#include "harness/process/machine.hpp"
#include "harness/workers/protocol.hpp"

namespace kg::harness {
namespace {

/// Each holds a few hundred megabytes.
constexpr std::size_t kMostServers = 4;

/// The collector has nothing to find while torch is imported, and would take a tenth of the time.
constexpr const char* kBootstrap =
    "import gc, sys; gc.disable(); sys.path[:0] = sys.argv[1:]; del sys.argv[1:]; "
    "from kernelgate_worker.server import main; main()";

}  // namespace

int threads_of(const RunSettings& settings) {
  return std::min(settings.threads.value_or(usable_cores()), usable_cores());
}

std::uint64_t memory_limit_of(const RunSettings& settings) {
  return settings.memory_limit.value_or(usable_memory() / 10 * 8);
}

Environment environment_for(const BuiltTree& site, const RunSettings& settings) {
  Environment environment = without_secrets(current_environment());
  if (!site.python.empty()) environment["PATH"].insert(0, site.python.parent_path().string() + ":");
  for (const auto& [name, value] : settings.env) environment[name] = value;
  return environment;
}

Servers::Servers(std::filesystem::path library, std::filesystem::path folder, bool offline)
    : library_(std::move(library)), folder_(std::move(folder)), offline_(offline) {}

Servers::Servers(const Servers& like, bool crowded)
    : library_(like.library_), folder_(like.folder_), offline_(like.offline_), crowded_(crowded) {}

std::shared_ptr<WorkerProcess> Servers::serving(const BuiltTree& site,
                                                const RunSettings& settings) {
  Command command{.folder = folder_, .environment = environment_for(site, settings)};
  command.offline = offline_;
  // On a GPU torch holds a library's tensors too.
  if (site.location.library.empty() || settings.device != Device::cpu) {
    command.arguments = {site.python, "-c", kBootstrap, library_ / "python"};
  } else {
    command.arguments = {library_ / "kernelgate-native-worker"};
    // Whose libtorch an ATen kernel was built against.
    command.environment["KERNELGATE_PYTHON"] = site.python;
  }
  Environment& environment = command.environment;
  environment["TMPDIR"] = folder_;
  environment["KERNELGATE_LIBRARY"] = library_;
  environment["OMP_NUM_THREADS"] = std::to_string(threads_of(settings));
  environment["NUMBA_NUM_THREADS"] = environment["OMP_NUM_THREADS"];
  if (const auto framework = site.location.framework) {
    environment["KERNELGATE_FRAMEWORK"] = name_of(*framework);
  }
  if (settings.without_gpu) environment["KERNELGATE_FRAMEWORK"] = name_of(Framework::torch);
  // A pool of compiler processes would not survive a fork, and neither would a CUDA context.
  environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1";
  environment["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1";
  if (settings.device != Device::cpu) {
    environment["KERNELGATE_FRAMEWORK"] = name_of(Framework::torch);
    environment["KERNELGATE_ON_GPU"] = "1";
    environment.emplace("TRITON_CACHE_AUTOTUNING", "1");
    // So that it is allocated once, and is no part of a call's peak.
    environment.emplace("TORCH_CUBLAS_WORKSPACE_CACHE", "1");
  }
  // A thread that spins at a barrier would keep the one that it waits for from a core.
  if (crowded_) environment["OMP_WAIT_POLICY"] = "passive";

  const Key key{command.arguments, environment};
  const std::scoped_lock lock(mutex_);
  // One that was killed must not take the later kernels along.
  std::erase_if(running_, [](const auto& entry) { return entry.second->has_ended(); });
  if (!running_.contains(key)) {
    if (running_.size() >= kMostServers) {
      imports_.drop();
      std::erase_if(running_, [](const auto& entry) { return entry.second.use_count() == 1; });
    }
    try {
      running_.emplace(key, std::make_shared<WorkerProcess>(command));
    } catch (const std::system_error& error) {
      throw Fault(Fault::Kind::no_worker, site.side,
                  fmt::format("could not start: {}", error.what()));
    }
  }
  return running_.at(key);
}

void Servers::preload_compiler(const BuiltTree& site, const RunSettings& settings) {
  serving(site, settings)
      ->ask_for(site.side, protocol::preload_compiler_request(), {settings.build_timeout});
}

int Servers::starved_workers() {
  const std::scoped_lock lock(mutex_);
  int count = 0;
  for (const auto& [key, server] : running_) count += server->starved_workers();
  return count;
}

void Servers::renew() {
  imports_.drop();
  running_.clear();
  ++generation_;
}

}  // namespace kg::harness
