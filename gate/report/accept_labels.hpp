#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gate/report/report.hpp"

/// The labels of a pull request that stand for `--accept`.
namespace kg::report {

/// Accepts every check of every kernel.
inline constexpr const char* kAcceptLabel = "kernelgate:accept";

/// What follows `kernelgate:accept:` or its short form, which should be an accept. None for
/// any other label.
std::optional<std::string> accept_in(std::string_view label);

/// `KERNEL:CHECK:PART`, with as much as the finding has.
std::string narrowest_accept(const Finding& finding);
/// `#` and a digest of that, which means the same.
std::string short_accept(const Finding& finding);
/// A label that every forge allows, and that accepts this finding alone.
std::string accept_label(const Finding& finding);

}  // namespace kg::report
