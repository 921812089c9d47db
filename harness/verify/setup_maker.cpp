#include "harness/verify/setup_maker.hpp"

#include <algorithm>

#include "harness/model/random.hpp"
#include "harness/tensors/summary.hpp"
#include "harness/verify/variations.hpp"

namespace kg::harness {
namespace {

/// New values of the same size and, unless they were all zero, of the same signs: a variance
/// stays positive.
Tensor randomised(const Tensor& weight, std::uint64_t seed) {
  const Summary summary = summarise(weight);
  if (summary.least != 0 || summary.greatest != 0) return jittered(weight, seed);
  return restrided(generate(weight.dtype, weight.shape, {.scale = 0.2}, {}, seed), weight.strides);
}

bool is_attribute(const Weight& weight) { return weight.role == StateRole::attribute; }

}  // namespace

std::vector<Weight> updated_weights(const Setup& setup, std::uint64_t seed) {
  std::vector<Weight> updates;
  for (const Weight& weight : setup.weights) {
    if (!weight.trained) continue;
    updates.push_back(weight);
    updates.back().tensor = randomised(weight.tensor, derive(seed, weight.name));
  }
  return updates;
}

SetupMaker::SetupMaker(ProjectCode& project, const Workload& workload, DType dtype,
                       std::uint64_t seed)
    : project_(project), dtype_(dtype), seed_(seed >> 12) {
  if (!workload.init) return;
  for (const auto& [name, value] : *workload.init) init_.push_back({.name = name, .held = value});
}

MakeRequest SetupMaker::request_for(const Trial& trial, const Sizes& file_sizes) const {
  MakeRequest request{dtype_, trial.sizes, file_sizes, init_, seed_};
  for (Argument& argument : request.values) {
    if (trial.only != init_name(argument.name)) continue;
    argument.held = changed(std::get<Value>(argument.held), trial.change);
  }
  return request;
}

bool SetupMaker::cast_all_attributes() {
  latest_.reset();
  return has_uncast_attributes_ && !std::exchange(casts_all_attributes_, true);
}

std::set<std::string> SetupMaker::random_weights(MakeRequest request, const Setup& setup) {
  ++request.seed;
  std::set<std::string> names;
  for (const Weight& other : project_.construct(request).weights) {
    const auto first = std::ranges::find(setup.weights, other.name, &Weight::name);
    if (first == setup.weights.end() || !identical(first->tensor, other.tensor)) {
      names.insert(other.name);
    }
  }
  return names;
}

Setup SetupMaker::construct(const MakeRequest& request, bool as_constructed) {
  Setup setup = project_.construct(request);
  std::set<std::string> random;
  if (as_constructed || std::ranges::any_of(setup.weights, is_attribute)) {
    random = random_weights(request, setup);
  }
  // A table that a constructor works out is part of the code, so each side keeps its own.
  std::erase_if(setup.weights, [&](const Weight& weight) {
    if (!is_attribute(weight) || random.contains(weight.name)) return false;
    const bool uncast = weight.tensor.dtype == DType::float32 && dtype_ != DType::float32;
    has_uncast_attributes_ = has_uncast_attributes_ || uncast;
    return !(uncast && casts_all_attributes_);
  });
  for (Weight& weight : setup.weights) {
    if (is_attribute(weight)) {
      weight.as_constructed = !random.contains(weight.name);
      if (weight.tensor.dtype == DType::float32) weight.tensor = converted(weight.tensor, dtype_);
    } else if (as_constructed) {
      weight.as_constructed = !random.contains(weight.name);
    } else if (is_floating(weight.tensor.dtype)) {
      // The secret seed has drawn the other weights. A buffer of one number is a setting.
      const Summary summary = summarise(weight.tensor);
      const bool setting = weight.role == StateRole::buffer && weight.tensor.size() == 1;
      if (summary.least == summary.greatest && !setting) {
        weight.tensor = randomised(weight.tensor, derive(seed_, weight.name));
      }
    }
  }
  return setup;
}

std::shared_ptr<const Setup> SetupMaker::make(const Trial& trial, const Sizes& file_sizes,
                                              const std::string& constants) {
  Setup setup;
  if (project_.offers().has_state) {
    // A constructor in the KernelBench form may also read the file's globals.
    Sizes used = file_sizes;
    // Cases of one kernel may share their constructor's arguments, but never their seed.
    std::string identity = std::to_string(seed_);
    for (const Argument& argument : init_) {
      std::get<Value>(argument.held).for_each_expression([&](const Expression& expression) {
        for (const std::string& name : expression.names()) used[name] = trial.sizes.at(name);
      });
      if (trial.only == init_name(argument.name)) identity += describe_values(trial);
    }
    identity += describe(used) + (trial.as_constructed ? " as constructed" : "") +
                (casts_all_attributes_ ? " cast" : "");
    if (!latest_ || latest_->first != identity) {
      latest_ = {identity, construct(request_for(trial, file_sizes), trial.as_constructed)};
    }
    setup = latest_->second;
    setup.written = written_;
    setup.identity = identity + (written_.empty() ? "" : " watched");
  }
  const auto changing = std::ranges::find(setup.weights, trial.only, &Weight::name);
  if (changing != setup.weights.end() && trial.change == Trial::Change::redrawn) {
    const Tensor before = changing->tensor;
    const Tensor after = randomised(before, trial.seed);
    // A tied weight is loaded once under each of its names.
    for (Weight& weight : setup.weights) {
      if (identical(weight.tensor, before)) weight.tensor = after;
    }
    setup.identity += " changed " + trial.only;
  }
  if (!constants.empty()) setup.identity += std::to_string(seed_) + constants;
  return std::make_shared<const Setup>(std::move(setup));
}

}  // namespace kg::harness
