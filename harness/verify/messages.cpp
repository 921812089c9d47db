#include "harness/verify/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kg::harness {
namespace {

Ruling wrong(std::string message) { return {Ruling::Kind::wrong, std::move(message), {}}; }

std::string form_of(const Output& output) {
  return output.tensor && output.kind != "a number"
             ? describe(*output.tensor) + output.kind.substr(std::string("a tensor").size())
             : output.kind;
}

}  // namespace

std::optional<Ruling> form_objection(const std::vector<Output>& expected,
                                     const std::vector<Output>& actual) {
  for (std::size_t index = 0; index < std::max(expected.size(), actual.size()); ++index) {
    if (index >= actual.size()) return wrong("gives no " + expected[index].name);
    const Output& ours = actual[index];
    if (index >= expected.size())
      return wrong("gives " + ours.name + ", which the reference does not");
    const Output& theirs = expected[index];
    if (ours.name != theirs.name) {
      return wrong(fmt::format("gives {} where the reference gives {}", ours.name, theirs.name));
    }
    const bool alike = ours.kind == theirs.kind &&
                       ours.tensor.has_value() == theirs.tensor.has_value() &&
                       (!ours.tensor || describe(*ours.tensor) == describe(*theirs.tensor));
    if (!alike) {
      return wrong(fmt::format("gives {} for {}, where the reference gives {}", form_of(ours),
                               ours.name, form_of(theirs)));
    }
  }
  return std::nullopt;
}

Ruling value_objection(const Output& actual, const Mismatch& mismatch) {
  Ruling ruling = wrong("gives wrong values in " + actual.name);
  ruling.details.push_back(fmt::format("worst element: {}{} is {:.9g}, and should be {:.9g}",
                                       actual.name, mismatch.position, mismatch.actual,
                                       mismatch.expected));
  switch (mismatch.kind) {
    case Mismatch::Kind::not_finite:
      ruling.message = "has an infinity or a NaN out of place in " + actual.name;
      ruling.details.emplace_back("bound: infinities and NaNs must match by position and sign");
      break;
    case Mismatch::Kind::unequal:
      ruling.details.emplace_back(
          "bound: integers must be equal (if ties may break either way, set `compare:`)");
      break;
    case Mismatch::Kind::worst_element:
    case Mismatch::Kind::rms:
      ruling.details.push_back(
          fmt::format("bound: {} is {:.3g}, where {:.3g} is allowed for values of about {:.3g}",
                      mismatch.kind == Mismatch::Kind::rms ? "the RMS error" : "its error",
                      mismatch.error, mismatch.bound, mismatch.scale));
      break;
  }
  return ruling;
}

}  // namespace kg::harness
