#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "harness/process/descriptor.hpp"

namespace kg::harness {

/// Which of a few files any process opens, from now on. One that cannot be watched counts as
/// opened.
class ReadWatch {
 public:
  ReadWatch(const std::filesystem::path& root, const std::set<std::string>& files);

  const std::set<std::string>& so_far();

 private:
  Descriptor events_;
  /// By the number of their watch.
  std::map<int, std::string> watched_;
  std::set<std::string> opened_;
};

}  // namespace kg::harness
