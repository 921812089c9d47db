#pragma once

#include <filesystem>
#include <optional>

namespace kg::harness {

/// A private temporary folder, removed with this object or, failing that, by the janitor.
class Scratch {
 public:
  /// With a `number`, it has the same path in each run that finds that path free.
  explicit Scratch(std::optional<unsigned> number);
  Scratch() : Scratch(std::nullopt) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Removes a folder, read-only parts included, as far as it can.
void remove_tree(const std::filesystem::path& folder) noexcept;

}  // namespace kg::harness
