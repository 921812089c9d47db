#pragma once

#include <filesystem>
#include <string>

namespace kg::harness {

/// Empty if it cannot be read.
std::string contents_of(const std::filesystem::path& file);
/// False unless both are plain files.
bool same_contents(const std::filesystem::path& one, const std::filesystem::path& other);
/// Whether it is a compiled program or library.
bool is_machine_code(const std::filesystem::path& file);

}  // namespace kg::harness
