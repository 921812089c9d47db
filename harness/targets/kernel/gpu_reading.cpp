#include "harness/targets/kernel/gpu_reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/architectures.hpp"
#include "harness/process/files.hpp"
#include "harness/targets/kernel/machine_code.hpp"

namespace kg::harness {
namespace {

bool is_shared_library(const std::string& file) {
  return file.ends_with(".so") || file.find(".so.") != std::string::npos;
}

/// Those of the files that either side has loaded.
std::vector<std::string> unequal_among(const PerSide<BuiltTree>& sites, std::set<std::string> files,
                                       const std::set<std::string>& more) {
  files.insert(more.begin(), more.end());
  std::erase_if(files, [&](const std::string& file) {
    return same_contents(sites.base.tree / file, sites.head.tree / file);
  });
  return {files.begin(), files.end()};
}

void lose_sight(GpuWork& work, const std::string& why) {
  if (work.unseen.empty()) work.unseen = why;
}

void add_library(const std::string& file, const CudaLibrary& library, int capability,
                 GpuWork& work) {
  work.steps.push_back("runs host code " + library.host_digest);
  if (!library.has_device_code()) return;
  // A GPU also runs the code of an earlier one in its own family.
  const auto after = library.code.upper_bound(capability);
  if (library.is_compressed) {
    lose_sight(work, file + " holds compressed code; build it with `--no-compress`");
  } else if (after != library.code.begin() && std::prev(after)->first / 10 == capability / 10) {
    std::ranges::copy(std::prev(after)->second, std::back_inserter(work.functions));
    work.is_read = true;
  } else if (library.ptx && *library.ptx <= capability) {
    lose_sight(work, fmt::format("{0} holds only PTX for it; add `-gencode "
                                 "arch=compute_{1},code=sm_{1}` to `build:`",
                                 file, capability));
  } else {
    work.refusal = fmt::format("builds no code into {} that runs there", file);
    work.is_read = true;
  }
}

/// Whatever these do to a kernel shows in the library that is built from them.
bool is_only_built_or_read(const std::filesystem::path& file) {
  static const std::set<std::string> kKinds{".c",  ".cc",  ".cpp", ".cxx", ".cu",    ".cuh", ".h",
                                            ".hh", ".hpp", ".inl", ".md",  ".cmake", ".rst"};
  return kKinds.contains(file.extension()) || file.filename() == "CMakeLists.txt";
}

}  // namespace

WorkRecorder::WorkRecorder(KernelWorkers& workers, Side side, std::string_view architecture,
                           bool takes_every_config)
    : runner_(workers.apart(
          side, Device::cpu,
          {{kPretendVariable, architecture_named(architecture)->for_worker()},
           {"KERNELGATE_RECORD_GPU", takes_every_config ? "every config" : "one config"},
           {"TRITON_INTERPRET", "0"}})) {}

GpuWork WorkRecorder::record(const Inputs& inputs) {
  GpuWork work;
  try {
    // No kernel fills its outputs, so they hold zeros and not whatever was there.
    for (int call = 0; call < 2; ++call)
      runner_->call(inputs, Runtime::pytorch_eager, {.poison = 0, .discard = true});
    runner_->inspect();
    RecordedWork found = runner_->with_worker([](Worker& worker) { return worker.gpu_work(); });
    work = std::move(found.work);
    std::map<std::filesystem::path, std::vector<GpuFunction>> cubins;
    for (const RecordedWork::Launch& launch : found.launches) {
      if (!cubins.contains(launch.cubin))
        cubins[launch.cubin] = functions_in(contents_of(launch.cubin));
      if (cubins[launch.cubin].empty()) lose_sight(work, "a compiled kernel could not be read");
      for (GpuFunction function : cubins[launch.cubin]) {
        function.name = launch.name;
        function.counts->shared_bytes = launch.shared_bytes;
        function.counts->tf32 = launch.tf32;
        work.functions.push_back(std::move(function));
      }
    }
    work.is_read = true;
  } catch (const Fault& fault) {
    if (fault.kind == Fault::Kind::killed) throw;
    work.unseen = std::string("with its launches only compiled, it ") + fault.what();
  }
  return work;
}

std::vector<std::string> libraries_of(KernelWorkers& workers, Side side) {
  const std::string& named = workers.sites()[side].location.library;
  if (!named.empty()) return {named};
  std::vector<std::string> files;
  workers.side(side).loaded();
  std::ranges::copy_if(workers.side(side).files(), std::back_inserter(files), is_shared_library);
  return files;
}

bool has_cuda_library(KernelWorkers& workers, Side side) {
  return std::ranges::any_of(libraries_of(workers, side), [&](const std::string& file) {
    const auto library = read_library(workers.sites()[side].tree / file);
    return library && library->has_device_code();
  });
}

namespace {

/// The config's, and then this machine's, which is given too.
std::pair<std::vector<std::string>, std::string> architectures_of(KernelWorkers& workers) {
  std::vector<std::string> all = workers.settings().architectures;
  const std::string own = workers.settings().device == Device::cuda
                              ? workers.side(Side::head).inspect().architecture
                              : "";
  if (architecture_named(own) != nullptr && std::ranges::count(all, own) == 0) all.push_back(own);
  return {all, own};
}

}  // namespace

std::vector<GpuReading> read_calls(KernelWorkers& workers, const std::vector<GpuCall>& calls) {
  auto [architectures, own] = architectures_of(workers);
  if (architectures.empty() && own.empty()) architectures.emplace_back(kUsualArchitecture);
  const bool is_edited =
      !workers.has_base() || !unequal_among(workers.sites(), workers.side(Side::base).files(),
                                            workers.side(Side::head).files())
                                  .empty();
  std::vector<GpuReading> readings;
  for (const std::string& architecture : architectures) {
    WorkRecorder base(workers, Side::base, architecture, is_edited);
    WorkRecorder head(workers, Side::head, architecture, is_edited);
    const auto read = [&](const GpuCall& call, const Inputs& inputs) {
      GpuReading reading{call.cell, architecture, architecture == own};
      if (workers.has_base()) reading.work.base = base.record(inputs);
      GpuWork& work = reading.work.head = head.record(inputs);
      if (unequal_among(workers.sites(), base.files(), head.files()).empty()) return reading;
      if (!is_edited) lose_sight(work, "it loads changed code only where there is a GPU");
      if (call.is_compiled) lose_sight(work, "torch.compile makes its code only on a GPU");
      if (std::ranges::any_of(head.files(), is_shared_library))
        lose_sight(work, "it calls native code of its own");
      return reading;
    };
    for (const GpuCall& call : calls) {
      readings.push_back(read(call, call.inputs()));
      if (!is_edited || !call.ragged || architecture != architectures.front()) continue;
      try {
        GpuReading ragged = read(call, call.ragged());
        // The kernel need not take those sizes.
        if (ragged.work.base.is_read && ragged.work.head.is_read)
          readings.push_back(std::move(ragged));
      } catch (const Unsuitable&) {
        continue;
      }
    }
  }
  return readings;
}

std::vector<GpuReading> read_libraries(KernelWorkers& workers, std::size_t cell,
                                       const std::vector<std::string>* changed) {
  auto [architectures, own] = architectures_of(workers);
  const bool is_chosen = !workers.settings().architectures.empty();
  PerSide<std::map<std::string, CudaLibrary>> libraries;
  for (const Side side : kSides) {
    for (const std::string& file : libraries_of(workers, side)) {
      const std::optional<CudaLibrary> library = read_library(workers.sites()[side].tree / file);
      if (!library) {
        throw Fault(Fault::Kind::raised, workers.sites()[side].side,
                    fmt::format("has no library {}; correct `library:` or `build:`", file));
      }
      libraries[side][file] = *library;
      for (const auto& [capability, functions] : library->code) {
        const std::string name = fmt::format("sm_{}", capability);
        const bool is_wanted = !is_chosen && (side == Side::base || architectures.empty());
        if (is_wanted && std::ranges::count(architectures, name) == 0)
          architectures.push_back(name);
      }
    }
  }
  if (architectures.empty() && own.empty()) architectures.emplace_back(kUsualArchitecture);
  std::vector<GpuReading> readings;
  for (const std::string& architecture : architectures) {
    GpuReading& reading =
        readings.emplace_back(GpuReading{cell, architecture, architecture == own});
    for (const Side side : kSides) {
      if (side == Side::base && !workers.has_base()) continue;
      GpuWork& work = reading.work[side];
      for (const auto& [file, library] : libraries[side])
        add_library(file, library, std::stoi(architecture.substr(3)), work);
      if (!work.is_read) lose_sight(work, "it has no CUDA code of its own");
      // Such as torch's operators, which a first CUDA kernel replaces.
      if (libraries[side].empty()) work.is_read = true;
    }
    if (changed == nullptr || !std::ranges::all_of(*changed, is_only_built_or_read))
      lose_sight(reading.work.head, "files changed that it may read as it runs");
  }
  return readings;
}

}  // namespace kg::harness
