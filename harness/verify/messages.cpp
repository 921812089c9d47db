#include "harness/verify/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace kg::harness {
namespace {

Ruling wrong(std::string message, const Output& about) {
  return {Ruling::Kind::wrong, std::move(message), {}, about.field()};
}

std::string form_of(const Output& output) {
  if (output.form == Output::Form::plain) return output.text;
  if (output.form == Output::Form::number)
    return "a number of " + std::string(name_of(output.tensor->dtype));
  return describe(*output.tensor) + (output.text.empty() ? "" : " on " + output.text);
}

}  // namespace

bool is_new_field(const Output& ours, const std::vector<Output>& theirs) {
  const auto is_name = [](const Output::Key& key) {
    return std::holds_alternative<std::string>(key);
  };
  if (ours.role != Output::Role::result || std::ranges::none_of(ours.path, is_name)) return false;
  // The reference's result that shares most of its path decides.
  std::ptrdiff_t longest = -1;
  bool parts_at_a_name = false;
  for (const Output& other : theirs) {
    const auto [own, others] = std::ranges::mismatch(ours.path, other.path);
    if (other.role != ours.role || own - ours.path.begin() <= longest) continue;
    longest = own - ours.path.begin();
    parts_at_a_name =
        own != ours.path.end() && others != other.path.end() && is_name(*own) && is_name(*others);
  }
  return parts_at_a_name;
}

std::optional<Ruling> form_objection(const std::vector<Output>& expected,
                                     const std::vector<Output>& actual) {
  for (std::size_t index = 0; index < std::max(expected.size(), actual.size()); ++index) {
    if (index >= actual.size()) return wrong("gives no " + expected[index].name(), expected[index]);
    const Output& ours = actual[index];
    if (index >= expected.size())
      return wrong("gives " + ours.name() + ", which the reference does not", ours);
    const Output& theirs = expected[index];
    if (ours.name() != theirs.name()) {
      const bool has_both = std::ranges::count(actual, theirs.name(), &Output::name) > 0;
      return wrong(fmt::format("gives {} where the reference gives {}", ours.name(), theirs.name()),
                   has_both ? ours : theirs);
    }
    if (ours.form != theirs.form || form_of(ours) != form_of(theirs)) {
      return wrong(fmt::format("gives {} for {}, where the reference gives {}", form_of(ours),
                               ours.name(), form_of(theirs)),
                   ours);
    }
  }
  return std::nullopt;
}

std::optional<Ruling> write_objection(const Inputs& inputs, const Outcome& expected,
                                      const Outcome& actual, const std::set<std::string>& allowed) {
  const std::vector<Argument>& leaves = inputs.arguments.leaves;
  if (actual.overran && !expected.overran) {
    return Ruling{Ruling::Kind::wrong,
                  "writes past the end of `" + leaves[*actual.overran].name + "`",
                  {},
                  kErrorSubject};
  }
  for (const auto& [index, tensor] : actual.written) {
    const Argument& argument = leaves[index];
    if (argument.role != Role::in || expected.written.contains(index) ||
        allowed.contains(argument.name)) {
      continue;
    }
    return Ruling{Ruling::Kind::wrong,
                  "changes its input `" + argument.name + "`, which the reference leaves alone",
                  {"if it may be overwritten, give it `role: scratch`"},
                  "input." + argument.name};
  }
  return std::nullopt;
}

Ruling value_objection(const Output& actual, const Mismatch& mismatch) {
  Ruling ruling = wrong("gives wrong values in " + actual.name(), actual);
  // A NaN's sign means nothing.
  const auto shown = [](double value) { return std::isnan(value) ? std::abs(value) : value; };
  ruling.details.push_back(fmt::format("worst element: {}{} is {:.9g}, and should be {:.9g}",
                                       actual.name(), mismatch.position, shown(mismatch.actual),
                                       shown(mismatch.expected)));
  switch (mismatch.kind) {
    case Mismatch::Kind::not_finite:
      ruling.message = "has an infinity or a NaN out of place in " + actual.name();
      ruling.details.emplace_back("bound: infinities and NaNs must match by position and sign");
      break;
    case Mismatch::Kind::unequal:
      ruling.details.emplace_back(
          "bound: integers must be equal wherever a rounding of the inputs does not change them");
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
