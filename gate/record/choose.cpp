#include "gate/record/choose.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "gate/record/obstacles.hpp"
#include "gate/record/telling.hpp"
#include "gate/support/text.hpp"

namespace kg::record {
namespace {

using Kind = Seen::Kind;

/// What memory that was never written tends to hold, and data does not.
constexpr double kRubbish = 1e20;

bool holds_rubbish(const SeenTensor& tensor) {
  const Interval values = tensor.values.value_or(Interval{});
  return tensor.specials.contains("nan") || std::max(-values.least, values.greatest) > kRubbish;
}

bool is_configured(const Callee& callee, const config::Kernel& kernel) {
  const harness::Symbol& entry = kernel.location.entry;
  const std::string name = entry.attribute.empty() ? "run" : entry.attribute;
  if (std::ranges::count(callee.asked, entry.module + entry.file + ":" + name) > 0) return true;
  return name == callee.name &&
         (entry.module.empty() ? entry.file == callee.file : entry.module == callee.module);
}

std::string why_not(const Callee& callee, const std::vector<config::Kernel>& existing) {
  if (std::ranges::any_of(existing, [&](const auto& k) { return is_configured(callee, k); })) {
    return kAlreadyThere;
  }
  if (callee.name.find('<') != std::string::npos) {
    return "defined inside a function, where it cannot be imported";
  }
  const bool is_special = callee.name.ends_with("__");
  return (is_private(callee.name) || is_special) && callee.asked.empty()
             ? "private; name it with --entry"
             : "";
}

/// Equal for calls that differ in nothing but values and, unless `with_sizes`, sizes.
std::string form_of(const Sample& sample, bool with_sizes) {
  std::string form;
  const auto add = [&](const Seen& value) {
    const SeenTensor& tensor = value.tensor;
    const bool is_size = value.kind == Kind::whole && std::stoll(value.text) > 1;
    form += fmt::format("{} {} {} {} {} {}", value.key, static_cast<int>(value.kind),
                        is_size && !with_sizes ? "" : value.text, value.items.size(), tensor.dtype,
                        tensor.shape.size());
    form += with_sizes ? fmt::format("{}{};", tensor.shape, tensor.strides) : ";";
  };
  for_each_seen(sample.init, add);
  for_each_seen(sample.arguments, add);
  return form;
}

/// First the calls that show something new, and the one with the fewest settings. Then the largest
/// call of each set of settings comes before a second of any.
void put_best_first(Choice& choice) {
  std::vector<Sample>& samples = choice.samples;
  std::ranges::stable_sort(samples, std::greater{},
                           [](const Sample& each) { return elements_in(each.arguments); });
  choice.telling = put_telling_first(samples, [](const Sample& each) { return each.evidence; });
  auto rest = samples.begin() + static_cast<std::ptrdiff_t>(choice.telling);
  const auto plainest = std::ranges::min_element(
      samples, {}, [](const Sample& each) { return each.init.size() + each.arguments.size(); });
  if (plainest >= rest) {
    std::rotate(rest, plainest, plainest + 1);
    ++rest;
  }
  std::set<std::string> met;
  for (auto each = samples.begin(); each != rest; ++each) met.insert(form_of(*each, false));
  std::vector<Sample> later;
  for (auto each = rest; each != samples.end(); ++each) {
    Sample sample = std::move(*each);
    (met.insert(form_of(sample, false)).second ? *rest++ : later.emplace_back()) =
        std::move(sample);
  }
  std::ranges::move(later, rest);
}

/// One form of call, in every dtype that it was seen in.
struct Distinct {
  Sample sample;
  std::set<std::string> dtypes;
  std::string device = "cpu";
  bool takes_numpy = false;
  bool backward = false;
  std::optional<bool> training;
  double seconds = 0;
};

/// The first real tensor's dtype is the call's.
Distinct distinct_from(const Call& call) {
  Distinct made{
      .sample = {call.arguments.value(), call.init.value_or(std::vector<Seen>{}), call.evidence},
      .takes_numpy = call.takes_numpy,
      .backward = call.backward,
      .training = call.training};
  for_each_seen(made.sample.arguments, [&](Seen& value) {
    SeenTensor& tensor = value.tensor;
    if (tensor.device == "cuda") made.device = tensor.device;
    if (tensor.written && holds_rubbish(tensor)) tensor.values.reset();
    if (tensor.can_lead() && made.dtypes.empty()) made.dtypes.insert(tensor.dtype);
    if (made.dtypes.contains(tensor.dtype)) tensor.dtype.clear();
  });
  if (made.dtypes.empty()) made.dtypes.insert("float32");
  return made;
}

std::vector<Choice> variants_of(const Callee& callee, const std::vector<const Call*>& calls) {
  using Settings = std::tuple<std::string, bool, bool, std::optional<bool>>;
  std::map<std::pair<Settings, std::string>, Distinct> distinct;
  for (const Call* call : calls) {
    const Distinct made = distinct_from(*call);
    const std::pair key{Settings{made.device, made.takes_numpy, made.backward, made.training},
                        fmt::format("{}{}", form_of(made.sample, true), call->evidence.lines)};
    Distinct& kept = distinct.try_emplace(key, made).first->second;
    if (call->evidence.difference > kept.sample.evidence.difference) kept.sample = made.sample;
    kept.sample.evidence.include(call->evidence);
    kept.dtypes.insert(made.dtypes.begin(), made.dtypes.end());
    kept.seconds += call->seconds;
  }
  std::map<std::pair<Settings, std::set<std::string>>, Choice> variants;
  for (auto& [key, each] : distinct) {
    const Choice blank{.callee = callee,
                       .dtypes = {each.dtypes.begin(), each.dtypes.end()},
                       .device = each.device,
                       .takes_numpy = each.takes_numpy,
                       .backward = each.backward,
                       .training = each.training};
    Choice& choice = variants.try_emplace({key.first, each.dtypes}, blank).first->second;
    choice.seconds += each.seconds;
    choice.samples.push_back(std::move(each.sample));
  }
  std::vector<Choice> all;
  all.reserve(variants.size());
  for (auto& [key, choice] : variants) all.push_back(std::move(choice));
  std::ranges::stable_sort(all, std::greater{}, &Choice::seconds);
  return all;
}

/// Says only what sets it apart from the callee's other kernels.
std::string name_among(const Choice& choice, const std::vector<Choice>& variants) {
  const auto differs = [&](auto member) {
    return std::ranges::any_of(
        variants, [&](const Choice& other) { return other.*member != choice.*member; });
  };
  const auto is_twin = [&](const Choice& other) {
    return other.dtypes != choice.dtypes && other.backward == choice.backward &&
           other.training == choice.training && other.device == choice.device;
  };
  std::string name =
      choice.callee.name == "run" ? choice.callee.file.stem().string() : choice.callee.name;
  if (name.ends_with(".apply") || name.ends_with(".fget")) name.resize(name.rfind('.'));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (differs(&Choice::backward) && choice.backward) name += "_backward";
  if (differs(&Choice::training) && choice.training == false) name += "_eval";
  if (differs(&Choice::device) && choice.device != "cpu") name += "_" + choice.device;
  if (differs(&Choice::takes_numpy) && choice.takes_numpy) name += "_numpy";
  if (std::ranges::any_of(variants, is_twin)) name += "_" + joined(choice.dtypes, "_");
  return name;
}

struct Ranked {
  Callee callee;
  std::vector<const Call*> calls;
  double seconds = 0;
};

std::vector<Ranked> ranked(const std::vector<Call>& calls, const std::filesystem::path& root) {
  std::map<std::pair<std::string, std::string>, Ranked> by_callee;
  for (const Call& call : calls) {
    Ranked& each = by_callee[{call.callee.file, call.callee.name}];
    if (each.calls.empty()) {
      each.callee = call.callee;
      const std::filesystem::path inside = call.callee.file.lexically_relative(root);
      if (!inside.empty() && *inside.begin() != "..") each.callee.file = inside;
    }
    each.calls.push_back(&call);
    each.seconds += call.seconds;
  }
  std::vector<Ranked> all;
  all.reserve(by_callee.size());
  for (auto& [key, each] : by_callee) all.push_back(std::move(each));
  std::ranges::stable_sort(all, std::greater{}, &Ranked::seconds);
  return all;
}

}  // namespace

bool is_private(const std::string& dotted_name) {
  return std::ranges::any_of(split(dotted_name, '.'), [](const std::string& part) {
    return part.starts_with('_') && !part.ends_with("__");
  });
}

std::string take_name(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

Chosen choose(const std::vector<Call>& calls, const std::filesystem::path& root,
              const std::vector<config::Kernel>& existing, const Limits& limits) {
  Chosen chosen;
  std::set<std::string> taken;
  for (const config::Kernel& kernel : existing) taken.insert(kernel.name);
  for (Ranked& each : ranked(calls, root)) {
    const Callee& callee = each.callee;
    const std::string shown = callee.name.substr(callee.name.rfind('>') + 1);
    if (std::string reason = why_not(callee, existing); !reason.empty()) {
      chosen.left_out.push_back({shown.substr(shown.starts_with('.') ? 1 : 0), std::move(reason)});
      continue;
    }
    const std::optional<Obstacle> first = obstacle_in(*each.calls.front());
    std::set<std::string> withheld;
    std::size_t unwritable = 0;
    std::erase_if(each.calls, [&](const Call* call) {
      const std::optional<Obstacle> found = obstacle_in(*call);
      if (call->withheld) {
        withheld.insert(fmt::format("{} ({})", call->withheld->reason, call->withheld->detail));
      } else if (found) {
        ++unwritable;
      }
      return found.has_value();
    });
    if (first && each.calls.empty()) {
      chosen.left_out.push_back({shown, first->reason, first->detail});
      continue;
    }
    const std::vector<Choice> variants = variants_of(callee, each.calls);
    std::set<std::string> usages;
    for (const Call* call : each.calls) usages.insert(call->usages.begin(), call->usages.end());
    for (Choice choice : variants) {
      const std::string name = name_among(choice, variants);
      if (callee.asked.empty() && chosen.kernels.size() >= limits.kernels) {
        chosen.left_out.push_back({name, "took less time than those kept; raise --max-kernels"});
        continue;
      }
      choice.name = take_name(name, taken);
      choice.unwritable = unwritable;
      choice.withheld = withheld;
      choice.usages = usages;
      put_best_first(choice);
      choice.kept = std::min(choice.samples.size(), limits.cases);
      chosen.kernels.push_back(std::move(choice));
    }
  }
  return chosen;
}

}  // namespace kg::record
