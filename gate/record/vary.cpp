#include "gate/record/vary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/config/config.hpp"
#include "gate/record/spelling.hpp"
#include "gate/record/vary_integers.hpp"

namespace kg::record {
namespace {

using Values = std::optional<std::vector<Seen>> Call::*;

bool has_word(const std::string& text, const char* word) { return text.find(word) != text.npos; }

/// Such a flag vouches for the values, which were not made to fit it.
bool is_a_promise(const std::string& name) {
  return name.starts_with("is_") || name.starts_with("assume_") || name.ends_with("sorted");
}

bool names_an_axis(const std::string& name) { return name == "dim" || name == "axis"; }

/// One past the greatest of the stored integers, as a count of rows or classes has to be.
std::int64_t least_count(const Call& call) {
  double greatest = 0;
  for_each_seen(call.arguments.value(), [&](const Seen& value) {
    if (!value.tensor.data.empty() && value.tensor.values)
      greatest = std::max(greatest, value.tensor.values->greatest);
  });
  return static_cast<std::int64_t>(std::min(greatest, 0x1p40)) + 1;
}

std::vector<Seen> other_settings(const Call& call, const Parameter& parameter, const Seen& now) {
  using Kind = Seen::Kind;
  std::vector<Seen> all;
  const auto add = [&](Kind kind, std::string text) {
    if (text != now.text) all.push_back({kind, now.key, std::move(text), {}, {}, now.passed});
  };
  const auto takes = [&](Kind kind, const char* type) {
    const std::string& hint = parameter.annotation;
    const bool is_nested =
        has_word(hint, "ist[") || has_word(hint, "uple[") || has_word(hint, "ict[");
    return now.kind == kind || (now.kind == Kind::none && !is_nested && has_word(hint, type));
  };
  if (takes(Kind::flag, "bool")) {
    add(Kind::flag, "False");
    if (!is_a_promise(now.key)) add(Kind::flag, "True");
  }
  if (takes(Kind::whole, "int")) {
    // A lesser count may no longer hold the indices, which not every function checks.
    const std::int64_t held = now.kind == Kind::whole ? std::stoll(now.text) : least_count(call);
    const std::int64_t least = least_count(call) == 1 && held > 1 ? 1 : held;
    for (const std::int64_t other : names_an_axis(now.key) ? Lengths{0, 1, -1, -2}
                                    : held < 0 || held > 1 << 20
                                        ? Lengths{}
                                        : Lengths{least, held + 1, 2 * held + 2}) {
      add(Kind::whole, std::to_string(other));
    }
  }
  if (takes(Kind::real, "float")) {
    const double held = now.kind == Kind::real ? std::strtod(now.text.c_str(), nullptr) : 0;
    for (const double other : held == 0 ? std::vector{0.25} : std::vector{held / 2, held * 1.5}) {
      if (std::isnormal(other)) add(Kind::real, fmt::format("{:e}", other));
    }
  }
  for (const std::string& text : parameter.texts) add(Kind::text, text);
  return all;
}

Call with_value(Call call, Values member, const Seen& value) {
  std::vector<Seen>& values = (call.*member).value();
  const auto held = std::ranges::find(values, value.key, &Seen::key);
  (held == values.end() ? values.emplace_back() : *held) = value;
  return call;
}

/// A vector for each length that the call has: weights, or else the numbers of two groups.
void add_tensors(const Call& call, const std::string& name, std::vector<Variant>& made) {
  std::set<std::int64_t> lengths;
  SeenTensor like{.dtype = "float32", .device = "cpu"};
  for (const Seen& each : call.arguments.value()) {
    const SeenTensor& tensor = each.tensor;
    if (tensor.shape.empty()) continue;
    lengths.insert({tensor.shape.front(), tensor.shape.back()});
    like.device = tensor.device;
    if (tensor.can_lead()) like.dtype = tensor.dtype;
  }
  for (const bool is_float : {true, false}) {
    const auto given = [&](std::int64_t length) {
      SeenTensor tensor{like.dtype, like.device, {length}, {1}, Interval{0.1, 1}};
      if (!is_float) {
        Lengths groups(length, 1);
        std::fill_n(groups.begin(), length / 2, 0);
        tensor.dtype = "int64";
        store_values(tensor, groups);
      }
      return with_value(call, &Call::arguments, {Seen::Kind::tensor, name, "", tensor});
    };
    for (const std::int64_t length : lengths) {
      if (length < 2 || length > kMostVariedIntegers) continue;
      made.push_back({.call = given(length),
                      .step = fmt::format("{} {} {}", name, is_float, length),
                      .misfit = given(2 * length + 1)});
    }
  }
}

void add_settings(const Call& call, Values member, const std::vector<Parameter>& parameters,
                  std::vector<Variant>& made) {
  if (!(call.*member)) return;
  const std::vector<Seen>& given = *(call.*member);
  if (std::ranges::count(given, Seen::Passed::by_position, &Seen::passed) > 0) return;
  for (const Parameter& parameter : parameters) {
    const std::string& name = parameter.usual.key;
    const auto held = std::ranges::find(given, name, &Seen::key);
    const Seen& now = held == given.end() ? parameter.usual : *held;
    for (const Seen& other : other_settings(call, parameter, now)) {
      made.push_back({with_value(call, member, other), name + "=" + other.text});
      // Of two that are None unless given, one may stand in the other's place.
      for (const Parameter& rival : parameters) {
        if (now.kind != Seen::Kind::none || rival.usual.kind != Seen::Kind::none) continue;
        Call swapped = with_value(call, member, other);
        const auto is_rival = [&](const Seen& each) {
          return each.key == rival.usual.key && each.key != name && elements_in({each}) == 0;
        };
        if (std::erase_if((swapped.*member).value(), is_rival) > 0)
          made.push_back(
              {std::move(swapped), fmt::format("{}={} for {}", name, other.text, rival.usual.key)});
      }
    }
    if (held != given.end() && parameter.is_optional) {
      std::vector<Seen>& fewer = *(made.emplace_back(Variant{call, "no " + name}).call.*member);
      fewer.erase(fewer.begin() + (held - given.begin()));
    } else if (member == &Call::arguments && now.kind == Seen::Kind::none &&
               has_word(parameter.annotation, "Tensor")) {
      add_tensors(call, name, made);
    }
  }
}

/// Many honest functions have no gradient. A module in training is there to have one.
void add_backward(Call call, std::vector<Variant>& made) {
  const auto needs_one = [](const Seen& value) { return value.tensor.requires_grad; };
  std::vector<Seen>& arguments = call.arguments.value();
  const bool is_forward = call.training == true && !has_word(call.callee.name, ".");
  if (call.backward || call.takes_numpy || !(is_forward || any_seen(arguments, needs_one))) return;
  const auto first = std::ranges::find_if(arguments, [](const Seen& value) {
    return value.tensor.can_lead() && !value.tensor.written;
  });
  if (first != arguments.end() && !any_seen(arguments, needs_one))
    first->tensor.requires_grad = true;
  call.backward = true;
  made.push_back({std::move(call), "backward"});
}

/// Many honest kernels work in float32 inside, whatever they are given.
void add_float64(Call call, std::vector<Variant>& made) {
  bool has_any = false;
  for_each_seen(call.arguments.value(), [&](Seen& value) {
    if (value.tensor.dtype != "float32") return;
    value.tensor.dtype = "float64";
    has_any = true;
  });
  if (has_any) made.push_back({std::move(call), "float64", Difference::of_form});
}

/// With a batch axis before each float tensor, and without the one that it has.
void add_other_ranks(const Call& call, std::vector<Variant>& made) {
  for (const bool adds : {true, false}) {
    Variant& variant = made.emplace_back(
        Variant{.call = call, .step = adds ? "batched" : "unbatched", .needs_a_branch = true});
    for (Seen& value : variant.call.arguments.value()) {
      Lengths& shape = value.tensor.shape;
      if (shape.empty() || !value.tensor.is_float()) continue;
      if (adds) {
        shape.insert(shape.begin(), 5);
      } else {
        shape.erase(shape.begin());
      }
      value.tensor.strides.assign(shape.size(), 0);
      value.tensor.exact.clear();
      restride(value.tensor);
    }
  }
}

}  // namespace

std::vector<Variant> variants_near(const Call& call, const Parameters& parameters) {
  std::vector<Variant> made;
  const std::vector<Seen>& arguments = call.arguments.value();
  // What takes no tensor may be no kernel at all, and its settings may say to write or to fetch.
  if (elements_in(arguments) == 0) return made;
  if (call.training) {
    made.push_back({call, "mode"});
    made.back().call.training = !*call.training;
  }
  add_backward(call, made);
  add_settings(call, &Call::init, parameters.of_constructor, made);
  add_settings(call, &Call::arguments, parameters.of_call, made);
  add_float64(call, made);
  add_other_ranks(call, made);
  const auto binds_them = [](const Seen& value) {
    return value.is_rigid || (is_a_promise(value.key) && value.text == "True");
  };
  if (!any_seen(arguments, binds_them) && !(call.init && any_seen(*call.init, binds_them))) {
    for (auto& [step, others] : with_other_integers(arguments)) {
      made.push_back({call, step});
      made.back().call.arguments = std::move(others);
    }
  }
  return made;
}

}  // namespace kg::record
