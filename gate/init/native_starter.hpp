#pragma once

#include <filesystem>
#include <string>

namespace kg::init {

struct NativeStart {
  std::string config;
  /// From the repository's root.
  std::string glue_file;
  std::string glue;
};

bool is_native_source(const std::filesystem::path& file);

/// A config, and the glue that calls one function of a C or C++ file, which is relative to `root`.
/// The file is preprocessed and never run. Throws UsageError.
NativeStart native_start(const std::filesystem::path& root, const std::filesystem::path& file,
                         const std::string& entry);

}  // namespace kg::init
