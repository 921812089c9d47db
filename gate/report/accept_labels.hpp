#pragma once

#include <optional>
#include <string>
#include <string_view>

/// The labels of a pull request that stand for `--accept`.
namespace kg::report {

/// Accepts every check of every kernel.
inline constexpr const char* kAcceptLabel = "kernelgate:accept";

/// What follows `kernelgate:accept:` or its short form, which should be `KERNEL:CHECK`. None for
/// any other label.
std::optional<std::string> accept_in(std::string_view label);

/// The narrowest label for this that every forge allows. An empty name stands for any.
std::string accept_label(const std::string& kernel, const std::string& check);

}  // namespace kg::report
