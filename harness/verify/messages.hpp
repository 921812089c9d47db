#pragma once

#include "harness/verify/judge.hpp"

/// The words for what is wrong with an outcome.
namespace kg::harness {

/// A difference in names, kinds, dtypes or shapes.
std::optional<Ruling> form_objection(const std::vector<Output>& expected,
                                     const std::vector<Output>& actual);

Ruling value_objection(const Output& actual, const Mismatch& mismatch);

}  // namespace kg::harness
