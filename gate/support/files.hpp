#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace kg {

/// Throws UsageError if it cannot be read or holds more than `max_bytes`. Pipes work too.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Replaces a file in one step, so that no reader sees half of it, and makes missing folders.
/// `-` and /dev/stdout are standard output; other devices and pipes are written in place.
/// Throws std::system_error.
void write_file(const std::filesystem::path& path, std::string_view text);

/// Throws UsageError if write_file() would fail for want of a folder or a permission.
void require_writable(const std::filesystem::path& path);

bool is_standard_output(const std::filesystem::path& path);

}  // namespace kg
