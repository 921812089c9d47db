#pragma once

#include "gate/record/change.hpp"
#include "gate/record/choose.hpp"
#include "gate/record/survey.hpp"
#include "gate/support/progress.hpp"

/// The few kernels that between them run what a change touches.
namespace kg::record {

struct Cover {
  std::vector<Choice> kernels;
  /// By a kernel's name, head's module for it, where head has moved it.
  std::map<std::string, std::string> moves;
  /// Each edited function that none of them runs, and why. Its `detail` is its file.
  std::vector<LeftOut> ungated;
};

inline constexpr const char* kNotReached = "the command made no call that reaches it";

/// A public function is gated itself. A private one may change along with its callers, so it is
/// gated through them, and by itself only where none can be. `taken` are the config's kernels.
Cover cover(const Change& change, std::vector<Call> calls, const std::filesystem::path& root,
            const Probes& probes, const std::vector<config::Kernel>& taken, Progress& progress);

/// The name that a file is imported by, from the nearest of these folders.
std::string module_at(const std::string& file, const std::vector<std::string>& python_path);

}  // namespace kg::record
