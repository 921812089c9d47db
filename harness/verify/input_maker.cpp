#include "harness/verify/input_maker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/model/random.hpp"
#include "harness/verify/declared_tensors.hpp"
#include "harness/verify/variations.hpp"

namespace kg::harness {
namespace {

std::int64_t repeats_of(const InputGroup& group, const Sizes& sizes) {
  const std::int64_t count = group.count ? group.count->whole(sizes) : 1;
  if (count < 0 || count > kMaxInputLeaves) throw Unsuitable("a list's `count` is out of range");
  return count;
}

double declared_bytes(const std::vector<InputSpec>& specs, const Sizes& sizes, DType dtype) {
  double bytes = 0;
  for (const InputSpec& spec : specs) {
    if (const auto* group = std::get_if<InputGroup>(&spec.what)) {
      bytes += static_cast<double>(repeats_of(*group, sizes)) *
               declared_bytes(group->items, sizes, dtype);
    } else if (const auto* tensor = std::get_if<TensorSpec>(&spec.what)) {
      auto product = static_cast<double>(bytes_of(tensor->dtype.value_or(dtype)));
      for (const Expression& length : tensor->shape) product *= length.real(sizes);
      bytes += std::abs(product);
    }
  }
  return bytes;
}

/// Moves the leaves of an argument behind `into`.
void move_leaves(const Node& node, std::vector<Argument>& from, std::vector<Argument>& into) {
  const auto leaf = std::ranges::find(from, node.leaf, &Argument::name);
  if (node.kind == Node::Kind::leaf && leaf != from.end()) into.push_back(std::move(*leaf));
  for (const Node& child : node.children) move_leaves(child, from, into);
}

void apply_variations(const Trial& trial, Argument& argument) {
  if (!argument.free) return;
  const bool applies = trial.applies_to(argument.name);
  if (applies && trial.patch) argument.held = patched(*argument.tensor(), *trial.patch);
  if (applies && trial.item_contrast != 1 && !argument.constraints.range) {
    argument.held = with_item_contrast(*argument.tensor(), trial.item_contrast);
  }
  if (argument.constraints.is_sorted) argument.held = with_sorted_rows(*argument.tensor());
  if (!applies) return;
  if (!argument.fixed_layout) lay_out(argument, trial.layout);
  if (trial.repeated_axis) {
    const Tensor view = expanded(*argument.tensor(), *trial.repeated_axis);
    argument.held = trial.context == Context::expanded ? view : contiguous(view);
  }
}

void make_twins(const Trial& trial, std::vector<Argument>& leaves) {
  const auto first = std::ranges::find(leaves, trial.only, &Argument::name);
  const auto second = std::ranges::find(leaves, trial.twin, &Argument::name);
  if (first == leaves.end() || second == leaves.end() ||
      describe(*first->tensor()) != describe(*second->tensor())) {
    throw Unsuitable("two inputs that were alike would no longer be");
  }
  second->held = trial.context == Context::aliased ? *first->tensor() : clone(*first->tensor());
}

}  // namespace

InputMaker::InputMaker(ProjectCode& project, const RunSettings& settings, Workload workload,
                       DType dtype, std::uint64_t seed)
    : project_(project),
      backward_(settings.backward),
      workload_(std::move(workload)),
      dtype_(dtype),
      seed_(seed),
      setups_(project, workload_, dtype, derive(seed, "weights")) {
  // One case may leave its inputs to the file, and another declare them.
  if (project.offers().kernelbench && workload_.inputs.empty() && !workload_.generator) {
    kernelbench_.emplace();
    file_sizes_ = project.offers().file_sizes;
  }
}

double InputMaker::declared_bytes_at(const Sizes& sizes) const {
  try {
    return declared_bytes(workload_.inputs, sizes, dtype_);
  } catch (const ExpressionError& error) {
    throw Unsuitable(error.what());
  }
}

Sizes InputMaker::sizes_at(std::optional<std::int64_t> batch) const {
  Sizes sizes = file_sizes_;
  for (const Dim& dim : workload_.dims) {
    if (dim.name != kBatch) sizes[dim.name] = dim.size;
  }
  if (batch) sizes[kBatch] = *batch;
  return sizes;
}

Inputs InputMaker::make(const Trial& trial) {
  // Seeds stay below 2^53, which JSON holds exactly.
  Inputs inputs{.dtype = dtype_,
                .sizes = trial.sizes,
                .file_sizes = kernelbench_ ? trial.sizes : Sizes{},
                .seed = (derive(trial.seed, "call") >> 12) + trial.repeat,
                .incoming = {.seed = derive(trial.seed, "gradient") >> 12,
                             .layout = trial.gradient_layout,
                             .twice = trial.second_backward,
                             .fields = result_fields},
                .special = trial.patch && !std::isfinite(trial.patch->value),
                .ordinary = !trial.patch && trial.distributions == std::vector{Distribution{}},
                .guard = trial.guard,
                .training = trial.training,
                .grad_mode = trial.context == Context::requires_grad,
                .context = trial.context,
                .exact_ties = trial.exact_ties};
  try {
    inputs.arguments = arguments(trial);
    if (trial.change != Trial::Change::none) apply_change(trial, inputs.arguments.leaves);
    std::string constants;
    for (Argument& argument : inputs.arguments.leaves) {
      if (const auto* value = std::get_if<Value>(&argument.held)) {
        value->for_each_expression([&](const Expression& size) {
          if (size.real(trial.sizes) > 0x1p53) throw Unsuitable("a size would be too large");
        });
      } else if (argument.constant) {
        constants += constants_.at(argument.name).first;
        if (trial.only == argument.name) constants += describe_values(trial);
      } else {
        apply_variations(trial, argument);
      }
    }
    if (!trial.twin.empty()) make_twins(trial, inputs.arguments.leaves);
    inputs.setup = setups_.make(trial, inputs.file_sizes, constants);
  } catch (const ExpressionError& error) {
    throw Unsuitable(error.what());
  }
  if (trial.updates_weights) inputs.updates = updated_weights(*inputs.setup, trial.seed);
  for (const Trial& before : trial.earlier) {
    if (inputs.earlier.emplace_back(make(before)).setup->identity != inputs.setup->identity) {
      throw Unsuitable("its calls would need different modules");
    }
  }
  return inputs;
}

Arguments InputMaker::arguments(const Trial& trial) {
  if (kernelbench_) {
    Arguments made = drawn(trial, {}).arguments;
    kernelbench_->vary(made.leaves, trial);
    return made;
  }
  if (declared_bytes_at(trial.sizes) > static_cast<double>(kMaxInputBytes)) {
    throw Unsuitable("the inputs would be too large");
  }
  Arguments given;
  for (const InputSpec& spec : workload_.inputs) {
    given.tree.push_back(declare(spec, spec.name, trial, given.leaves));
  }
  if (!workload_.generator) return given;

  // Generated inputs fill the places that the config keeps for them, and then follow the rest.
  auto [made, named] = drawn(trial, given);
  Arguments all;
  for (std::size_t place = 0; place < workload_.inputs.size(); ++place) {
    const InputSpec& spec = workload_.inputs[place];
    const bool generated = std::holds_alternative<Generated>(spec.what);
    const auto match = generated && !named ? made.tree.begin()
                                           : std::ranges::find(made.tree, spec.name, &Node::key);
    if (generated && match == made.tree.end())
      throw Unsuitable("the generator makes no `" + spec.name + "`");
    Node& node = all.tree.emplace_back(generated ? *match : given.tree[place]);
    move_leaves(node, generated ? made.leaves : given.leaves, all.leaves);
    node.key = spec.name;
    if (node.kind == Node::Kind::leaf) node.leaf = all.leaves.back().name = spec.name;
    if (match != made.tree.end()) made.tree.erase(match);
  }
  for (Node& node : made.tree) {
    move_leaves(node, made.leaves, all.leaves);
    all.tree.push_back(std::move(node));
  }
  return all;
}

Node InputMaker::declare(const InputSpec& spec, const std::string& name, const Trial& trial,
                         std::vector<Argument>& leaves) {
  Node node{.key = spec.name, .leaf = name};
  if (const auto* tensor = std::get_if<TensorSpec>(&spec.what)) {
    const auto turn = static_cast<std::size_t>(std::ranges::count_if(leaves, &Argument::tensor));
    leaves.push_back(tensor_argument(name, *tensor, trial, trial.distribution_of(name, turn)));
  } else if (const auto* value = std::get_if<Value>(&spec.what)) {
    leaves.push_back({.name = name, .held = *value});
  } else if (const auto* group = std::get_if<InputGroup>(&spec.what)) {
    node.kind = group->is_map ? Node::Kind::map : Node::Kind::list;
    for (std::int64_t left = repeats_of(*group, trial.sizes); left > 0; --left) {
      for (const InputSpec& item : group->items) {
        const std::string step =
            group->is_map ? "'" + item.name + "'" : std::to_string(node.children.size());
        node.children.push_back(declare(item, name + "[" + step + "]", trial, leaves));
      }
    }
  }
  return node;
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
  const bool without_backward = trial.context == Context::requires_grad && !spec.constant;
  argument.gradient = (backward_ || without_backward) && spec.differentiable &&
                      is_floating(dtype) && (spec.role == Role::in || spec.role == Role::scratch);
  argument.on_host = spec.on_host;
  argument.fixed_layout = spec.layout || !spec.strides.empty();
  argument.free = is_read && !spec.constant && !spec.data;
  argument.constraints.extra_values = spec.extra_values;
  argument.constraints.is_sorted = spec.is_sorted;
  if (spec.range) {
    const std::pair range{spec.range->low.real(trial.sizes), spec.range->high.real(trial.sizes)};
    if (range.first >= range.second && std::ranges::count(shape, 0) == 0) {
      throw Unsuitable("the range of `" + name + "` would be empty");
    }
    argument.constraints.range = range;
    argument.constraints.only_seen = !spec.range_is_promise && argument.free && is_floating(dtype);
  }
  const ValueConstraints usual = argument.constraints;
  if (usual.only_seen && trial.beyond_seen && trial.applies_to(name)) {
    argument.constraints.range = natural_bounds(usual.range.value());
  }

  const Shape strides = declared_strides(name, spec, shape, dtype, trial.sizes);
  const auto values = [&](const Distribution& from, std::uint64_t seed) {
    if (spec.data) return restrided(stored_tensor(name, *spec.data, dtype, shape), strides);
    const ValueConstraints& within = from == Distribution{} ? usual : argument.constraints;
    // What base leaves unwritten in an output argument is alike on both sides, and is no zero.
    const Tensor tensor = is_read ? generate(dtype, shape, from, within, derive(seed, name))
                                  : filled(dtype, shape, trial.poison.value_or(0xff));
    return restrided(tensor, strides);
  };
  if (!spec.constant) {
    argument.held = values(distribution, trial.seed);
    return argument;
  }
  const auto range = argument.constraints.range.value_or(std::pair{0.0, 0.0});
  const std::string recipe = fmt::format(" {}{}{}{}", name, shape, strides, range);
  auto& [made_from, tensor] = constants_[name];
  if (made_from != recipe) {
    tensor = spec.is_sorted && !spec.data ? with_sorted_rows(values({}, seed_)) : values({}, seed_);
  }
  made_from = recipe;
  argument.held = tensor;
  return argument;
}

ProjectCode::Drawn InputMaker::drawn(const Trial& trial, const Arguments& given) {
  MakeRequest request{
      dtype_, trial.sizes, kernelbench_ ? trial.sizes : Sizes{}, {}, trial.seed >> 12};
  std::ranges::copy_if(
      given.leaves, std::back_inserter(request.values), [](const Argument& argument) {
        return argument.tensor() == nullptr && !argument.name.starts_with(kOfferedMark);
      });
  ProjectCode::Drawn made = project_.draw(workload_.generator, request);
  for (Argument& argument : made.arguments.leaves) {
    const Tensor* tensor = argument.tensor();
    argument.gradient = (backward_ || trial.context == Context::requires_grad) &&
                        tensor != nullptr && is_floating(tensor->dtype) && !holds_labels(*tensor);
  }
  return made;
}

void InputMaker::find_fixed_inputs(const Sizes& sizes) {
  const auto draw = [&](const char* label) {
    return drawn({.sizes = sizes, .seed = derive(seed_, label)}, {}).arguments.leaves;
  };
  if (kernelbench_) kernelbench_->find_fixed(draw("one"), draw("two"));
}

void InputMaker::apply_change(const Trial& trial, std::vector<Argument>& changing) {
  Trial another{.sizes = trial.sizes, .seed = derive(trial.seed, "another")};
  // Larger, so that an input with little weight in the result still moves it past the tolerance.
  if (trial.change == Trial::Change::redrawn) another.distributions = {{.scale = 4}};
  const std::vector<Argument> donors = arguments(another).leaves;
  for (std::size_t index = 0; index < std::min(changing.size(), donors.size()); ++index) {
    Argument& argument = changing[index];
    const Tensor* tensor = argument.tensor();
    const Tensor* donor = donors[index].tensor();
    const bool named = trial.only == argument.name;
    if (!named && !(trial.only.empty() && argument.free)) continue;
    if (tensor == nullptr || donor == nullptr) {
      if (auto* value = std::get_if<Value>(&argument.held)) *value = changed(*value, trial.change);
    } else if (argument.constant) {
      // Stored values are the only ones known to be valid.
      if (!is_floating(tensor->dtype) && !argument.constraints.range) continue;
      const Tensor fresh = generate(tensor->dtype, tensor->shape, another.distributions[0],
                                    argument.constraints, another.seed);
      argument.held = restrided(argument.constraints.is_sorted ? with_sorted_rows(fresh) : fresh,
                                tensor->strides);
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
