#include "harness/verify/setup_maker.hpp"

#include <algorithm>

#include "harness/tensors/random.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

void collect_sizes(const Value& value, const Sizes& all, Sizes& used) {
  if (const auto* expression = std::get_if<Expression>(&value.held)) {
    for (const std::string& name : expression->names()) used[name] = all.at(name);
  } else if (const auto* list = std::get_if<Value::List>(&value.held)) {
    for (const Value& item : *list) collect_sizes(item, all, used);
  }
}

/// New values of the same size and, unless they were all zero, of the same signs: a variance
/// stays positive.
Tensor randomised(const Tensor& weight, std::uint64_t seed) {
  const Summary summary = summarise(weight);
  if (summary.least != 0 || summary.greatest != 0) return jittered(weight, seed);
  return restrided(generate(weight.dtype, weight.shape, {.scale = 0.2}, {}, seed), weight.strides);
}

}  // namespace

SetupMaker::SetupMaker(KernelWorkers& workers, const Workload& workload, DType dtype,
                       std::uint64_t seed)
    : workers_(workers), dtype_(dtype), seed_(seed >> 12) {
  if (!workload.init) return;
  for (const auto& [name, value] : *workload.init) init_.push_back({.name = name, .held = value});
}

Setup SetupMaker::construct(const Trial& trial, const Sizes& own_sizes) {
  Setup setup = workers_.helper().with_worker([&](Worker& worker) {
    return worker.construct({dtype_, trial.sizes, own_sizes, init_, seed_});
  });
  for (Argument& weight : setup.weights) {
    const Tensor* tensor = weight.tensor();
    const bool buffer = std::ranges::count(setup.buffers, weight.name) > 0;
    if (tensor == nullptr || !is_floating(tensor->dtype)) {
      std::erase(setup.buffers, weight.name);
      continue;
    }
    // The secret seed has drawn the other weights. A buffer of one number is a setting.
    const Summary summary = summarise(*tensor);
    if (summary.least == summary.greatest && !(buffer && tensor->size() == 1)) {
      weight.held = randomised(*tensor, derive(seed_, weight.name));
    }
  }
  // Cases of one kernel may share their constructor's arguments, but never their seed.
  // A constructor in the KernelBench form may also read the file's globals.
  setup.identity = std::to_string(seed_) + setup.init.hex + describe(own_sizes);
  for (const Argument& weight : setup.weights) {
    if (const Tensor* tensor = weight.tensor()) setup.identity += describe(*tensor);
  }
  return setup;
}

std::shared_ptr<const Setup> SetupMaker::make(const Trial& trial, const Sizes& own_sizes,
                                              const std::string& constants) {
  Setup setup;
  if (workers_.side(Side::base).loaded().has_state) {
    Sizes used = own_sizes;
    for (const Argument& argument : init_) {
      collect_sizes(std::get<Value>(argument.held), trial.sizes, used);
    }
    if (!latest_ || latest_->first != used) latest_ = {used, construct(trial, own_sizes)};
    setup = latest_->second;
  }
  if (watched_) {
    setup.buffers = *watched_;
    setup.identity += setup.identity.empty() ? "" : " watched";
  }
  const auto changing = std::ranges::find(setup.weights, trial.only, &Argument::name);
  if (changing != setup.weights.end() && trial.change == Trial::Change::redrawn) {
    const Tensor before = *changing->tensor();
    const Tensor after = randomised(before, trial.seed);
    // A tied weight is loaded once under each of its names.
    for (Argument& weight : setup.weights) {
      if (weight.tensor() != nullptr && identical(*weight.tensor(), before)) weight.held = after;
    }
    setup.identity += " changed " + trial.only;
  }
  if (!constants.empty()) setup.identity += std::to_string(seed_) + constants;
  return std::make_shared<const Setup>(std::move(setup));
}

void SetupMaker::watch_buffers(std::vector<std::string> names) { watched_ = std::move(names); }

}  // namespace kg::harness
