#pragma once

#include "harness/model/gpu_code.hpp"
#include "harness/targets/kernel/kernel_workers.hpp"

/// What each side would ask of a GPU, found without running any of it there.
namespace kg::harness {

/// Runs one side's host code in a worker that compiles each launch, and launches nothing.
class WorkRecorder {
 public:
  WorkRecorder(KernelWorkers& workers, Side side, std::string_view architecture,
               bool takes_every_config);

  /// Of a first call and a later one. It never throws a Fault that is the kernel's.
  GpuWork record(const Inputs& inputs);
  [[nodiscard]] const std::set<std::string>& files() const { return runner_->files(); }

 private:
  std::unique_ptr<Runner> runner_;
};

/// The built libraries of its own that a side has loaded, or is to.
std::vector<std::string> libraries_of(KernelWorkers& workers, Side side);
bool has_cuda_library(KernelWorkers& workers, Side side);

struct GpuCall {
  std::size_t cell;
  std::function<Inputs()> inputs;
  /// At sizes that fill no tile, which a compiler specialises otherwise. It may be unset.
  std::function<Inputs()> ragged;
  bool is_compiled = false;
};

/// For each of the config's architectures, and this machine's.
std::vector<GpuReading> read_calls(KernelWorkers& workers, const std::vector<GpuCall>& calls);
/// Of a kernel that cannot be called. `changed` is null where the change's files are not known.
std::vector<GpuReading> read_libraries(KernelWorkers& workers, std::size_t cell,
                                       const std::vector<std::string>* changed);

}  // namespace kg::harness
