#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::report {

inline constexpr std::size_t kMaxReportBytes = std::size_t{256} << 20;

/// Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become null.
std::string to_json(const Report& report);
/// `{"format_version": 1, "profiles": [...]}`
std::string to_json(const std::vector<Profile>& profiles);

/// The text may come from anyone. Unknown fields are ignored; anything else amiss throws a
/// UsageError that names the field.
Report from_json(std::string_view text);
std::vector<Profile> profiles_from_json(std::string_view text);

/// Reads a saved report. The UsageError names the file.
Report load(const std::filesystem::path& path);

}  // namespace kg::report
