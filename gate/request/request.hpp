#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/report/report.hpp"

namespace kg::run {

/// Where one side's tree comes from.
struct Source {
  enum class Kind { commit, working_tree, file };
  Kind kind = Kind::working_tree;
  report::Revision revision;
  /// For Kind::file: a loose kernel file, which stands in for the selected kernel's own.
  std::filesystem::path file;

  static Source of_commit(std::string label, std::string commit) {
    return {Kind::commit, {std::move(label), std::move(commit)}, {}};
  }
  static Source of_working_tree() { return {Kind::working_tree, {"working tree", ""}, {}}; }
};

/// Kernels that were made from a command's calls, and are gated beside the config's.
struct FoundKernels {
  std::vector<config::Kernel> base;
  std::vector<config::Kernel> head;
  /// As a config would spell them.
  std::string text;
};

struct Request {
  /// The repository's root. Unused when both sources are loose files.
  std::filesystem::path repository;
  Source base;
  Source head;
  /// Replaces both sides' configs, unless it is a file that the change edits.
  std::optional<std::filesystem::path> config;
  /// Without `config`, the nearest one from here up to the repository's root is used.
  std::filesystem::path folder;
  config::Selection selection;
  /// Unset: a secret one.
  std::optional<std::uint64_t> seed;
  /// `KERNEL:CHECK`, where either may be `*`.
  std::vector<std::string> accepts;
  std::string accepts_source;
  /// The pull request's labels that name a kernel and a check. They may be meant for another job.
  std::vector<std::string> accept_labels;
  /// `plan` is left empty.
  std::optional<report::Shard> shard;
  bool verify = true;
  bool time = true;
  /// Run every kernel, whatever its `paths` say.
  bool ignore_paths = false;
  /// Gate every kernel as if it had `skip_unchanged: true`.
  bool skip_unchanged = false;
  /// Gate every kernel as if it had `strict: true`.
  bool strict = false;
  /// Judge what can be judged of `device: cuda` with no GPU.
  bool without_gpu = false;
  enum class Profiles { none, changed_cells, all_cells };
  Profiles profiles = Profiles::changed_cells;
  /// Where to write each failing trial's inputs, if anywhere.
  std::filesystem::path save_inputs;
  /// Cut workers and build commands off from the network, where the system allows it.
  bool offline = false;
  /// Overrides the interpreter, to gate an upgrade of torch.
  std::string base_python;
  std::string head_python;
  /// Takes the place of the config's. With it, there need be no config.
  std::string calls_from;
  FoundKernels found;
};

}  // namespace kg::run
