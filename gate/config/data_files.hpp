#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "gate/config/config.hpp"

/// The files that `data:` names: a tensor's whole numbers or booleans, as nested JSON lists.
namespace kg::config {

inline constexpr std::size_t kMaxDataFileBytes = std::size_t{4} << 20;

/// Gives the content of a file by its path from the root, or nothing if there is none.
using FileReader = std::function<std::optional<std::string>(const std::string&)>;

/// Throws UsageError.
harness::StoredValues parse_data(std::string_view text, const std::string& path);

/// Fills in the values of every input that has `data:`, and holds the sizes that its shape names
/// still. Throws UsageError if a file is missing or does not fit its input.
void load_data(Config& config, const FileReader& read);

}  // namespace kg::config
