#pragma once

#include <string_view>
#include <vector>

namespace kg::render {

struct Stretch {
  std::string_view text;
  bool is_code = false;
};

/// Parts a sentence into prose and what stands between single backticks. Other backticks are prose.
std::vector<Stretch> stretches_of(std::string_view sentence);

}  // namespace kg::render
