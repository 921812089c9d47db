#pragma once

#include <string>

#include "gate/config/config.hpp"
#include "gate/support/errors.hpp"

namespace kg::config {

inline Config read(const std::string& text) { return parse(text, "k.yml"); }

/// A config of one kernel, with these further entries in the kernel's map.
inline std::string with(const std::string& entries) {
  return "kernels: {k: {file: k.py, " + entries + "}}\n";
}

inline Kernel kernel_with(const std::string& entries) { return read(with(entries)).kernels.at(0); }

/// Empty if the config is accepted.
inline std::string refusal(const std::string& text) {
  try {
    read(text);
    return "";
  } catch (const UsageError& error) {
    return error.what();
  }
}

}  // namespace kg::config
