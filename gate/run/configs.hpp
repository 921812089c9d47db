#pragma once

#include "gate/request/request.hpp"

namespace kg::run {

/// Each side's config, with the command line's overrides. At least one is there.
struct Configs {
  std::optional<config::Config> base;
  std::optional<config::Config> head;
  /// Whether one config stands for both.
  bool shared = false;
  /// The text of the one that decides.
  std::string text;
  /// Why base's could not be read.
  std::string base_error;
};

/// Throws UsageError.
Configs read_configs(const Request& request, bool head_alone);

}  // namespace kg::run
