#pragma once

#include <map>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/report/profile.hpp"

namespace kg::optimize {

struct Prompt {
  std::string system;
  std::string user;
};

/// An earlier rewrite, as the model may hear of it.
struct Lesson {
  bool kept = false;
  std::string feedback;
  /// Empty where the reply held none.
  std::string code;
};

struct Situation {
  config::Kernel kernel;
  std::string file;
  /// The best version so far, and its profiles.
  std::string source;
  std::vector<report::Profile> profiles;
  std::vector<Lesson> lessons;
  /// The machine and the libraries.
  std::string setting;
  /// The best version's peak, by the label of its cell.
  std::map<std::string, std::uint64_t> memory;
};

/// Each case's inputs and sizes, a line each.
std::string shapes_of(const config::Kernel& kernel);

/// A whole, single-turn prompt. It takes no report, so it cannot give away a seed.
Prompt prompt_for(const Situation& situation);

}  // namespace kg::optimize
