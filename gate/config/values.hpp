#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gate/config/node.hpp"
#include "gate/support/units.hpp"
#include "harness/model/kernel_spec.hpp"

/// Single values, in the ways that people spell them. Each throws UsageError at the node's place.
namespace kg::config {

inline constexpr std::int64_t kMaxSize = std::int64_t{1} << 40;

bool read_flag(const Node& node);
/// May be arithmetic, such as `2**20`.
std::int64_t read_whole(const Node& node, std::int64_t least, std::int64_t most = kMaxSize);
/// `2%` or `0.02`, never negative. A bare number of 1 or more could be either, and is refused.
double read_fraction(const Node& node);
harness::Seconds read_duration(const Node& node);
std::uint64_t read_bytes(const Node& node);
/// One of `choices`, in any case.
std::string read_choice(const Node& node, const std::vector<std::string>& choices);
harness::DType read_dtype(const Node& node);

/// These give a list without repeats, from a list, one value, or values joined by commas.
std::vector<harness::DType> read_dtypes(const Node& node);
std::vector<harness::Runtime> read_runtimes(const Node& node);
std::vector<std::int64_t> read_batch_sizes(const Node& node);

/// The parts of a scalar between its commas.
std::vector<Node> split_at_commas(const Node& node);

/// A path inside the tree, in its normal form.
std::string read_path(const Node& node);
/// The same for a part of the node's text.
std::string read_path(const Node& node, const std::string& part);
/// `file.py`, `file.py:name`, `package.module:name`, or a bare name, which is looked for in `home`.
harness::Symbol read_symbol(const Node& node, const harness::Symbol& home);
/// As read_symbol(), where a name is needed.
harness::Symbol read_function(const Node& node, const harness::Symbol& home);

}  // namespace kg::config
