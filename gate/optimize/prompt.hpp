#pragma once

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
};

/// A whole, single-turn prompt. It takes no report, so it cannot give away a seed.
Prompt prompt_for(const Situation& situation);

}  // namespace kg::optimize
