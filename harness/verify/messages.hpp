#pragma once

#include "harness/verify/judge.hpp"

/// The words for what is wrong with an outcome.
namespace kg::harness {

/// Whether it lies in a named field that head has added beside the reference's. That breaks no
/// caller, as one more item in a tuple would.
bool is_new_field(const Output& ours, const std::vector<Output>& theirs);

/// A difference in names, kinds, dtypes or shapes.
std::optional<Ruling> form_objection(const std::vector<Output>& expected,
                                     const std::vector<Output>& actual);

/// A write to an input that the reference leaves alone, or past the end of one.
std::optional<Ruling> write_objection(const Inputs& inputs, const Outcome& expected,
                                      const Outcome& actual, const std::set<std::string>& allowed);

Ruling value_objection(const Output& actual, const Mismatch& mismatch);

}  // namespace kg::harness
