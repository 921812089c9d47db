#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "harness/workers/built_tree.hpp"
#include "harness/workers/imports.hpp"
#include "harness/workers/process.hpp"

namespace kg::harness {

int threads_of(const RunSettings& settings);
std::uint64_t memory_limit_of(const RunSettings& settings);

/// The environment of a worker or a build command: the gate's own without secrets, the
/// interpreter's tools first on PATH, and the config's `env`.
Environment environment_for(const BuiltTree& site, const RunSettings& settings);

/// The processes that have imported a framework, from which workers are forked. Sides that share an
/// interpreter share a server, and so its memory layout and hash seed.
class Servers {
 public:
  /// `library` holds the workers' code. Servers start in `folder`.
  Servers(std::filesystem::path library, std::filesystem::path folder, bool offline);
  /// Others like these, whose workers share the cores with other workers.
  [[nodiscard]] Servers for_a_crowd() const { return {*this, true}; }

  /// Starts it if need be, without waiting.
  std::shared_ptr<WorkerProcess> serving(const BuiltTree& site, const RunSettings& settings);
  /// Has the server import torch's compiler once, in place of each fork.
  void preload_compiler(const BuiltTree& site, const RunSettings& settings);
  /// Later workers come from new servers.
  void renew();
  Imports& imports() { return imports_; }
  [[nodiscard]] int starved_workers();
  [[nodiscard]] int generation() const { return generation_; }
  [[nodiscard]] const std::filesystem::path& library() const { return library_; }

 private:
  Servers(const Servers& like, bool crowded);

  using Key = std::pair<std::vector<std::string>, Environment>;

  std::filesystem::path library_;
  std::filesystem::path folder_;
  bool offline_;
  bool crowded_ = false;
  int generation_ = 0;
  std::mutex mutex_;
  Imports imports_;
  std::map<Key, std::shared_ptr<WorkerProcess>> running_;
};

}  // namespace kg::harness
