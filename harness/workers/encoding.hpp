#pragma once

#include <nlohmann/json.hpp>

#include "harness/workers/input_region.hpp"

/// Arguments and outputs as the protocol spells them. Private to this folder.
namespace kg::harness::encoding {

using Json = nlohmann::json;

Json encode(const Symbol& symbol);

/// Lays out the tensors of several argument lists, each distinct tensor once and constants first,
/// so that a constant keeps its address from block to block.
class Layout {
 public:
  using Lists = std::vector<const std::vector<Argument>*>;
  Layout(const Lists& lists, InputRegion& region);

  [[nodiscard]] Json encode(const std::vector<Argument>& arguments, const Sizes& sizes) const;
  /// Where the tensor stands among the staged ones.
  [[nodiscard]] std::size_t index_of(const Tensor& tensor) const {
    return indices_.at(tensor.data.get());
  }

 private:
  std::map<const std::byte*, std::size_t> indices_;
  std::vector<std::size_t> offsets_;
};

/// These throw on what does not lie within the memory: a worker's word is never taken for it.
std::vector<Output> decode_outputs(const Json& items, const SharedMemory& memory);
std::vector<Argument> decode_arguments(const Json& items, const SharedMemory& memory);

}  // namespace kg::harness::encoding
