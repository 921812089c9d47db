#pragma once

#include <optional>
#include <vector>

#include "harness/model/kernel_spec.hpp"

namespace kg::harness {

/// The values that a kernel's named sizes may take.
class SizeSpace {
 public:
  explicit SizeSpace(std::vector<Dim> dims) : dims_(std::move(dims)) {}

  /// The allowed value nearest to `wanted`. Zero only where `wanted` is and the size may be.
  [[nodiscard]] std::int64_t nearest(const std::string& name, std::int64_t wanted) const;
  /// What every allowed value is a multiple of.
  [[nodiscard]] std::int64_t step_of(const std::string& name) const;
  [[nodiscard]] Sizes with(Sizes sizes, const std::string& name, std::int64_t wanted) const;
  /// Every size cut to `most`, as far as it may be.
  [[nodiscard]] Sizes capped(Sizes sizes, std::int64_t most) const;
  /// Each size that is far above its like in `small` brought down to about that, but with the same
  /// remainder over whole tiles.
  [[nodiscard]] Sizes folded(Sizes sizes, const Sizes& small) const;
  /// The largest size that can shrink, halved; nothing if none can. No size goes below `least`.
  [[nodiscard]] std::optional<Sizes> halved(const Sizes& sizes, std::int64_t least) const;

 private:
  std::vector<Dim> dims_;
};

}  // namespace kg::harness
