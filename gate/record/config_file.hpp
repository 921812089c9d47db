#pragma once

#include <set>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/config/encoding.hpp"

namespace kg::record {

/// A config as its user wrote it, to which kernels are added without a change to any of its lines.
class ConfigFile {
 public:
  /// Takes the file's bytes, which are empty if there is none. Throws UsageError if it is not
  /// valid, or has no place for new lines.
  explicit ConfigFile(const std::string& bytes);

  [[nodiscard]] const std::vector<config::Kernel>& kernels() const { return kernels_; }
  [[nodiscard]] const std::set<std::string>& top_level_keys() const { return keys_; }

  /// Whether it has this text, which is in ASCII.
  [[nodiscard]] bool holds(const std::string& text) const;

  /// The bytes, with these lines of ASCII at the end of `kernels:`, in the file's own encoding,
  /// line ends and depth. Those of `top_level` start a file that was empty.
  [[nodiscard]] std::string with(const std::string& lines, const std::string& top_level = "") const;

 private:
  void find_place();

  config::Encoding encoding_;
  /// In UTF-8.
  std::string text_;
  std::string line_end_ = "\n";
  std::size_t place_ = 0;
  std::size_t indent_ = 2;
  std::set<std::string> keys_;
  std::vector<config::Kernel> kernels_;
};

}  // namespace kg::record
