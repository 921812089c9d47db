#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "gate/git/repository.hpp"
#include "gate/request/request.hpp"

namespace kg::optimize {

/// The model must write the whole file back within its output limit.
inline constexpr std::size_t kMaxSourceBytes = std::size_t{128} << 10;

/// The kernel to speed up, as it is in one commit.
struct Baseline {
  config::Kernel kernel;
  /// From the repository's root.
  std::string file;
  std::string config_file;
  std::string source;
  /// Its base and head are the original. It selects every kernel that lives in `file`.
  run::Request request;
  /// A digest of the config and the filters.
  std::string settings;
};

struct BaselineOptions {
  std::string revision = "HEAD";
  std::optional<std::string> config;
  /// Where the search for a config starts.
  std::filesystem::path folder;
  /// Needed where the config names no source: for a native kernel, or a helper module.
  std::optional<std::string> file;
  config::Selection selection;
  std::optional<std::uint64_t> seed;
};

/// Throws UsageError unless the options lead to one kernel and one plain file of it.
Baseline find_baseline(const git::Repository& repository, const BaselineOptions& options);

}  // namespace kg::optimize
