#pragma once

#include "harness/process/scratch.hpp"
#include "harness/workers/built_tree.hpp"

namespace kg::harness {

/// Learns which programs, shared libraries and Python modules a suite's processes load. The loader
/// and the interpreter tell, so a static program or a shell script is not among them.
class LoadWatch {
 public:
  /// `library` is the gate's own.
  LoadWatch(BuiltTree site, std::filesystem::path library)
      : site_(std::move(site)), library_(std::move(library)) {}

  /// The site as its commands must be run to be watched.
  [[nodiscard]] BuiltTree watched() const;
  /// As project_files(). `path` is where the commands looked for programs.
  [[nodiscard]] std::vector<std::string> own_files(const std::string& path) const;
  [[nodiscard]] bool saw_interpreter() const { return exists(logs_.path() / "interpreter"); }

 private:
  BuiltTree site_;
  std::filesystem::path library_;
  Scratch logs_;
};

}  // namespace kg::harness
