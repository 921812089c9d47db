#pragma once

#include <vector>

#include "harness/process/waiting.hpp"
#include "harness/targets/suite/opened_files.hpp"

namespace kg::harness {

/// The executables and libraries of one side. Every process that runs a file shares its pages of
/// memory, and where those lie can change its speed. Fresh processes do not average that luck out,
/// but fresh copies do.
class Programs {
 public:
  Programs() = default;
  explicit Programs(const OpenedFiles& opened);

  /// Puts a copy in the place of each, as often as takes a small part of the time.
  void renew();

 private:
  std::vector<std::filesystem::path> files_;
  Stopwatch clock_;
  double next_at_ = 0;
};

}  // namespace kg::harness
