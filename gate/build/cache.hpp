#pragma once

#include <filesystem>
#include <optional>

#include "harness/model/vocabulary.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/environment.hpp"
#include "harness/process/scratch.hpp"

namespace kg::build {

/// The compile caches, which outlive a run. Each side has its own part, so nothing that head
/// compiles can ever be taken for base's.
class Cache {
 public:
  Cache();

  /// The variables that point each compiler at the side's part.
  [[nodiscard]] harness::Environment variables(harness::Side side) const;

 private:
  /// Stands in where the usual folder cannot be written.
  std::optional<harness::Scratch> temporary_;
  std::filesystem::path root_;
  /// Extensions are cached by name and not by content, so each concurrent run locks a slot.
  std::string slot_;
  harness::Descriptor lock_;
};

}  // namespace kg::build
