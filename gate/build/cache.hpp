#pragma once

#include <filesystem>
#include <optional>

#include "harness/model/vocabulary.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/environment.hpp"
#include "harness/process/scratch.hpp"

namespace kg::build {

/// $KERNELGATE_CACHE, or a folder in the user's cache. Empty if there is no such place.
std::filesystem::path usual_root();

/// The compile caches, which outlive a run. Each side has its own part, so nothing that head
/// compiles can ever be taken for base's. So has each kind of processor, since `-march=native`
/// reads the same on all of them.
class Cache {
 public:
  explicit Cache(const std::string& processor);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// The variables that point each compiler at the side's part. torch.compile finds a graph by the
  /// names of its operators and not by their bodies, so graphs are shared only under one result of
  /// this. What is compiled from a graph is found by its text, and serves later runs.
  [[nodiscard]] harness::Environment variables(harness::Side side) const;
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  [[nodiscard]] std::filesystem::path part_of(harness::Side side) const;

 private:
  /// Stands in where the usual folder cannot be written.
  std::optional<harness::Scratch> temporary_;
  std::filesystem::path root_;
  std::string processor_;
  /// Every run holds a share of it.
  harness::Descriptor in_use_;
  /// Extensions are cached by name and not by content, so each concurrent run locks a slot.
  std::string slot_;
  harness::Descriptor lock_;
};

}  // namespace kg::build
