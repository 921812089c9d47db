#include "gate/run/changed_kernels.hpp"

#include <algorithm>
#include <map>

#include "gate/git/repository.hpp"
#include "gate/run/check.hpp"
#include "gate/run/configs.hpp"

namespace kg::run {
namespace {

std::map<std::string, std::string> hashes_of(const report::Provenance& side) {
  std::map<std::string, std::string> hashes;
  for (const report::LoadedFile& file : side.files) hashes[file.path] = file.hash;
  return hashes;
}

bool ran_the_same_code(const report::Report& report, const report::Kernel& kernel) {
  const auto concerns_it = [&](const report::Finding& finding) {
    return finding.kernel.empty() || finding.kernel == kernel.name;
  };
  return !kernel.head.files.empty() && hashes_of(kernel.base) == hashes_of(kernel.head) &&
         std::ranges::none_of(report.failures, concerns_it) &&
         std::ranges::none_of(report.errors, concerns_it);
}

}  // namespace

std::optional<std::vector<std::string>> changed_kernels(const Request& request,
                                                        Progress& progress) {
  const git::Repository repository(request.repository);
  const Configs configs = read_configs(request, false);
  const auto& base = configs.base;
  const auto& head = configs.head;
  if (!base || !head) return std::nullopt;

  std::vector<std::string> names = request.selection.kernels;
  if (names.empty()) {
    for (const config::Config& side : {*base, *head}) {
      for (const config::Kernel& kernel : side.kernels) {
        if (std::ranges::count(names, kernel.name) == 0) names.push_back(kernel.name);
      }
    }
  }

  Request probe = request;
  probe.time = false;
  probe.profiles = Request::Profiles::none;
  probe.accepts.clear();
  probe.selection.kernels.clear();
  for (const config::Kernel& kernel : base->kernels) {
    const std::string& file = kernel.location.entry.file;
    if (kernel.paths.empty() && kernel.location.build.empty() &&
        std::ranges::count(names, kernel.name) > 0 &&
        std::ranges::count(head->kernels, kernel) > 0 &&
        repository.read(request.base.revision.commit, file) ==
            repository.read(request.head.revision.commit, file)) {
      probe.selection.kernels.push_back(kernel.name);
    }
  }
  if (probe.selection.kernels.empty()) return names;
  const report::Report report = check(probe, progress);
  for (const report::Kernel& kernel : report.kernels) {
    if (ran_the_same_code(report, kernel)) std::erase(names, kernel.name);
  }
  return names;
}

}  // namespace kg::run
