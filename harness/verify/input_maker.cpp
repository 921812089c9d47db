#include "harness/verify/input_maker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/tensors/random.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

/// Enough to tell values from labels.
constexpr std::int64_t kGlance = 4096;

Shape transposed_strides(Shape shape) {
  if (shape.size() < 2) return contiguous_strides(shape);
  std::swap(shape[shape.size() - 2], shape.back());
  Shape strides = contiguous_strides(shape);
  std::swap(strides[strides.size() - 2], strides.back());
  return strides;
}

Shape strides_for(const Tensor& tensor, Trial::Layout layout) {
  if (layout == Trial::Layout::transposed) {
    return tensor.is_contiguous() ? transposed_strides(tensor.shape)
                                  : contiguous_strides(tensor.shape);
  }
  Shape strides = contiguous_strides(tensor.shape);
  for (std::int64_t& stride : strides) stride *= 2;
  return strides;
}

/// Labels and masks are often stored as floats, and must stay what they are.
bool holds_labels(const Tensor& tensor) {
  Tensor start = as_real(tensor);
  start.shape = {std::min(start.size(), kGlance)};
  start.strides = {1};
  const Summary summary = summarise(start);
  // Large values in 16 bits are whole numbers by accident.
  return summary.not_finite > 0 || summary.least <= kMaskFiller ||
         (summary.whole_numbers && summary.magnitude * epsilon_of(tensor.dtype) < 0.25);
}

bool applies_to(const Trial& trial, const std::string& name) {
  return trial.only.empty() || trial.only == name;
}

Distribution distribution_for(const Trial& trial, const std::string& name, std::size_t turn) {
  if (!applies_to(trial, name)) return {};
  return trial.distributions[turn % trial.distributions.size()];
}

/// Another value of the same kind, and far enough off to show in the result.
Value changed(Value value) {
  if (auto* flag = std::get_if<bool>(&value.held)) *flag = !*flag;
  if (auto* real = std::get_if<double>(&value.held)) *real *= std::abs(*real) < 1e-3 ? 1000 : 0.5;
  if (auto* whole = std::get_if<std::int64_t>(&value.held); whole != nullptr && *whole > 0) {
    *whole *= 2;
  }
  return value;
}

}  // namespace

InputMaker::InputMaker(KernelWorkers& workers, Workload workload, DType dtype, std::uint64_t seed)
    : workers_(workers),
      workload_(std::move(workload)),
      dtype_(dtype),
      seed_(seed),
      own_inputs_(workers.side(Side::base).loaded().own_inputs),
      own_sizes_(workers.side(Side::base).loaded().sizes),
      setups_(workers, workload_, dtype, derive(seed, "weights")) {}

Sizes InputMaker::sizes_at(std::optional<std::int64_t> batch) const {
  Sizes sizes = own_sizes_;
  for (const Dim& dim : workload_.dims) {
    if (dim.name != kBatch) sizes[dim.name] = dim.size;
  }
  if (batch) sizes[kBatch] = *batch;
  return sizes;
}

Inputs InputMaker::make(const Trial& trial) {
  Inputs inputs{.dtype = dtype_, .sizes = trial.sizes};
  if (own_inputs_) inputs.own_sizes = trial.sizes;
  // Below 2^53. Repeats of a call count up in the low six bits, which leave the incoming gradients
  // of a backward pass as they are.
  inputs.seed = (derive(trial.seed, "call") >> 18 << 6) + trial.repeat;
  try {
    inputs.arguments = arguments(trial);
    if (trial.change != Trial::Change::none) apply_change(trial, inputs.arguments);
    std::string constants;
    for (Argument& argument : inputs.arguments) {
      const Tensor* tensor = argument.tensor();
      if (tensor == nullptr) {
        const auto* value = std::get_if<Value>(&argument.held);
        const auto* size = value != nullptr ? std::get_if<Expression>(&value->held) : nullptr;
        if (size != nullptr && size->real(trial.sizes) > 0x1p53) throw Unsuitable("too large");
      } else if (argument.constant) {
        constants += constants_.at(argument.name).first;
        if (trial.only == argument.name) constants += describe_values(trial);
      } else if (argument.free && trial.layout != Trial::Layout::declared) {
        argument.held = restrided(*tensor, strides_for(*tensor, trial.layout));
      }
    }
    inputs.setup = setups_.make(trial, inputs.own_sizes, constants);
  } catch (const ExpressionError& error) {
    throw Unsuitable(error.what());
  }
  return inputs;
}

std::vector<Argument> InputMaker::arguments(const Trial& trial) {
  if (own_inputs_) return own_arguments(trial);
  std::vector<Argument> given = declared(trial);
  if (!workload_.generator) return given;

  // Generated inputs fill the places that the config keeps for them, and then follow the rest.
  std::vector<Argument> made = drawn(trial, given);
  std::vector<Argument> all;
  auto next = given.begin();
  for (const InputSpec& spec : workload_.inputs) {
    auto match = std::ranges::find(made, spec.name, &Argument::name);
    if (!std::holds_alternative<Generated>(spec.what)) {
      all.push_back(std::move(*next++));
    } else {
      if (match == made.end() && !made.empty() && made.front().name.starts_with("input ")) {
        match = made.begin();
      }
      if (match == made.end()) throw Unsuitable("the generator makes no `" + spec.name + "`");
      all.push_back(*match);
      all.back().name = spec.name;
    }
    if (match != made.end()) made.erase(match);
  }
  all.insert(all.end(), made.begin(), made.end());
  return all;
}

std::vector<Argument> InputMaker::declared(const Trial& trial) {
  double bytes = 0;
  for (const InputSpec& spec : workload_.inputs) {
    const auto* tensor = std::get_if<TensorSpec>(&spec.what);
    if (tensor == nullptr) continue;
    auto product = static_cast<double>(bytes_of(tensor->dtype.value_or(dtype_)));
    for (const Expression& length : tensor->shape) product *= length.real(trial.sizes);
    bytes += std::abs(product);
  }
  if (bytes > static_cast<double>(most_bytes_)) throw Unsuitable("the inputs would be too large");

  std::vector<Argument> arguments;
  std::size_t turn = 0;
  for (const InputSpec& spec : workload_.inputs) {
    if (const auto* tensor = std::get_if<TensorSpec>(&spec.what)) {
      arguments.push_back(
          tensor_argument(spec.name, *tensor, trial, distribution_for(trial, spec.name, turn++)));
    } else if (const auto* value = std::get_if<Value>(&spec.what)) {
      arguments.push_back({.name = spec.name, .held = *value});
    }
  }
  return arguments;
}

Argument InputMaker::tensor_argument(const std::string& name, const TensorSpec& spec,
                                     const Trial& trial, const Distribution& distribution) {
  Shape shape;
  for (const Expression& length : spec.shape) shape.push_back(length.whole(trial.sizes));
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 0; })) {
    throw Unsuitable("the shape of `" + name + "` would be negative");
  }
  const DType dtype = spec.dtype.value_or(dtype_);
  const bool is_read = spec.role != Role::out;
  Argument argument{.name = name, .role = spec.role, .constant = spec.constant};
  argument.gradient = workers_.settings().backward && spec.differentiable && is_floating(dtype) &&
                      (spec.role == Role::in || spec.role == Role::scratch);
  argument.free = is_read && !spec.constant;
  argument.constraints.extra_values = spec.extra_values;
  if (spec.range) {
    const std::pair range{spec.range->low.real(trial.sizes), spec.range->high.real(trial.sizes)};
    if (range.first >= range.second && std::ranges::count(shape, 0) == 0) {
      throw Unsuitable("the range of `" + name + "` would be empty");
    }
    argument.constraints.range = range;
  }

  const auto values = [&](const Distribution& from, std::uint64_t seed) {
    // What base leaves unwritten in an output argument is alike on both sides, and is no zero.
    const Tensor tensor =
        is_read ? generate(dtype, shape, from, argument.constraints, derive(seed, name))
                : filled(dtype, shape, trial.poison.value_or(0xff));
    return spec.transposed ? restrided(tensor, transposed_strides(shape)) : tensor;
  };
  if (!spec.constant) {
    argument.held = values(distribution, trial.seed);
    return argument;
  }
  const auto range = argument.constraints.range.value_or(std::pair{0.0, 0.0});
  const std::string recipe = fmt::format(" {}{}{}", name, shape, range);
  auto& [made_from, tensor] = constants_[name];
  if (made_from != recipe) tensor = values({}, seed_);
  made_from = recipe;
  argument.held = tensor;
  return argument;
}

std::vector<Argument> InputMaker::drawn(const Trial& trial, const std::vector<Argument>& given) {
  MakeRequest request{
      dtype_, trial.sizes, own_inputs_ ? trial.sizes : Sizes{}, {}, trial.seed >> 12};
  std::ranges::copy_if(given, std::back_inserter(request.values),
                       [](const Argument& argument) { return argument.tensor() == nullptr; });
  std::vector<Argument> made = workers_.helper().with_worker(
      [&](Worker& worker) { return worker.draw(workload_.generator, request); });
  for (Argument& argument : made) {
    const Tensor* tensor = argument.tensor();
    argument.gradient = workers_.settings().backward && tensor != nullptr &&
                        is_floating(tensor->dtype) && !holds_labels(*tensor);
  }
  return made;
}

std::vector<Argument> InputMaker::own_arguments(const Trial& trial) {
  std::vector<Argument> made = drawn(trial, {});
  for (std::size_t turn = 0; Argument& argument : made) {
    const Tensor* tensor = argument.tensor();
    if (tensor == nullptr || !is_floating(tensor->dtype)) continue;
    if (fixed_inputs_.contains(argument.name)) {
      argument.held = jittered(*tensor, derive(trial.seed, argument.name));
    } else if (holds_labels(*tensor)) {
      continue;
    }
    argument.free = true;
    argument.held =
        redistributed(*argument.tensor(), distribution_for(trial, argument.name, turn++));
  }
  return made;
}

void InputMaker::find_fixed_inputs(const Sizes& sizes) {
  if (!own_inputs_) return;
  const std::vector<Argument> first = drawn({.sizes = sizes, .seed = derive(seed_, "one")}, {});
  const std::vector<Argument> second = drawn({.sizes = sizes, .seed = derive(seed_, "two")}, {});
  std::set<std::string> labels;
  bool any_fresh = false;
  for (std::size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
    const Tensor* one = first[index].tensor();
    const Tensor* two = second[index].tensor();
    if (one == nullptr || two == nullptr) continue;
    if (!identical(*one, *two)) {
      any_fresh = true;
    } else if (is_floating(one->dtype)) {
      (holds_labels(*one) ? labels : fixed_inputs_).insert(first[index].name);
    }
  }
  // Beside random data, a tensor of ones is a mask. Alone, it is the data.
  if (!any_fresh && fixed_inputs_.empty()) fixed_inputs_ = labels;
}

void InputMaker::apply_change(const Trial& trial, std::vector<Argument>& changing) {
  Trial another{.sizes = trial.sizes, .seed = derive(trial.seed, "another")};
  // Larger, so that an input with little weight in the result still moves it past the tolerance.
  if (trial.change == Trial::Change::redrawn) another.distributions = {{.scale = 4}};
  const std::vector<Argument> donors = arguments(another);
  for (std::size_t index = 0; index < std::min(changing.size(), donors.size()); ++index) {
    Argument& argument = changing[index];
    const Tensor* tensor = argument.tensor();
    const Tensor* donor = donors[index].tensor();
    const bool named = trial.only == argument.name;
    if (!named && !(trial.only.empty() && argument.free)) continue;
    if (tensor == nullptr || donor == nullptr) {
      if (auto* value = std::get_if<Value>(&argument.held)) *value = changed(*value);
    } else if (argument.constant) {
      const Tensor fresh = generate(tensor->dtype, tensor->shape, another.distributions[0],
                                    argument.constraints, another.seed);
      argument.held = restrided(fresh, tensor->strides);
    } else if (trial.change == Trial::Change::reversed) {
      argument.held = reversed(*tensor);
    } else if (donor->shape == tensor->shape) {
      // Away from the start, the middle and the end, where a cache takes its samples.
      const std::int64_t end = tensor->size() * 5 / 8;
      const std::int64_t begin = std::min(tensor->size() * 9 / 16 + 1, end);
      argument.held =
          trial.change == Trial::Change::redrawn ? *donor : spliced(*tensor, *donor, begin, end);
    }
  }
}

}  // namespace kg::harness
