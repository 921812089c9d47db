#pragma once

#include <nlohmann/json.hpp>

#include "gate/record/observe.hpp"

/// The JSON that the observer writes and reads.
namespace kg::record {

/// Adds what the files of one folder say.
void read_lines(const std::filesystem::path& folder, const std::filesystem::path& root,
                Observed& observed);

Seen plain_value_from(const nlohmann::json& item);

nlohmann::json json_of(const std::vector<Region>& regions, const std::filesystem::path& root);

/// Whatever bytes its text has.
std::string dumped(const nlohmann::json& value);

}  // namespace kg::record
