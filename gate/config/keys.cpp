#include "gate/config/keys.hpp"

namespace kg::config::keys {
namespace {

Keys with_settings(Keys own) {
  own.insert(own.end(), settings().begin(), settings().end());
  return own;
}

}  // namespace

const Keys& top_level() {
  static const Keys keys = with_settings(
      {"on_uncovered", "coverage_paths", "kernels", "suites", "calls_from", "calls_budget"});
  return keys;
}

const Keys& kernel() {
  static const Keys keys =
      with_settings({"file", "entry", "library", "dims", "inputs", "generator", "init", "before",
                     "cases", "reference", "compare", "outputs"});
  return keys;
}

const Keys& named_case() {
  static const Keys keys{"dims", "inputs", "values",      "generator",
                         "init", "before", "batch_sizes", "timed"};
  return keys;
}

const Keys& dim() {
  static const Keys keys{"size", "min", "max", "multiple_of", "power_of_two"};
  return keys;
}

const Keys& tensor() {
  static const Keys keys{"shape",   "dtype",        "range",  "role",          "constant",
                         "layout",  "extra_values", "sorted", "requires_grad", "data",
                         "strides", "seen_range",   "device"};
  return keys;
}

const Keys& tolerance() {
  static const Keys keys{"worst", "rms"};
  return keys;
}

const Keys& compile() {
  static const Keys keys{"mode", "backend", "fullgraph"};
  return keys;
}

const Keys& cost() {
  static const Keys keys{"spend", "share", "currency", "period"};
  return keys;
}

}  // namespace kg::config::keys
