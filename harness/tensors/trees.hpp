#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/generate.hpp"

/// Arguments, module state and results are trees. Their leaves stand in flat lists, so that every
/// check sees every one of them, however deep it lies.
namespace kg::harness {

/// A leaf of a call's arguments.
struct Argument {
  /// Unique in its call: `x`, `params[0]`, `batch['mask']`, `cache.keys`.
  std::string name;
  std::variant<Tensor, Value> held;
  Role role = Role::in;
  bool constant = false;
  bool gradient = false;
  /// Whether its values may be changed freely, within `constraints`.
  bool free = false;
  /// Whether the config promises its layout.
  bool fixed_layout = false;
  ValueConstraints constraints;
  /// The kernel gets this many more rows before the first, in memory that is never filled.
  std::int64_t skipped_rows = 0;
  /// The elements of its storage that come before its first.
  std::int64_t lead = 0;
  /// If not empty, the kernel gets it with these strides, over more memory than can be filled.
  Shape far_strides;
  bool on_host = false;

  [[nodiscard]] const Tensor* tensor() const { return std::get_if<Tensor>(&held); }
};

/// How leaves make up one argument, or a part of one.
struct Node {
  enum class Kind { leaf, list, map, object };
  Kind kind = Kind::leaf;
  /// The parameter's name, or the key in a map.
  std::string key;
  /// For a leaf, its name.
  std::string leaf;
  /// For an object: all of it but its tensors, as the worker spells that. The gate never reads it.
  std::string skeleton;
  std::vector<Node> children;
};

struct Arguments {
  /// In the order of the tree.
  std::vector<Argument> leaves;
  /// One for each parameter, in order.
  std::vector<Node> tree;
};

enum class StateRole { parameter, buffer, attribute };

/// A place in a module that holds something.
struct StateSlot {
  StateRole role = StateRole::parameter;
  std::string name;
  auto operator<=>(const StateSlot&) const = default;
};

/// A leaf of a module's state.
struct Weight : StateSlot {
  Tensor tensor;
  bool trained = false;
  /// Each side keeps what its own constructor gave it, and `tensor` only says which that is.
  bool as_constructed = false;
};

/// A leaf of all that a call gives.
struct Output {
  enum class Role { result, gradient, buffer, attribute, argument };
  enum class Form { tensor, number, plain };
  using Key = std::variant<std::int64_t, std::string>;

  Role role = Role::result;
  std::vector<Key> path;
  Form form = Form::tensor;
  /// For a tensor, its device. For a plain value, how Python writes it.
  std::string text;
  std::optional<Tensor> tensor;
  /// As the kernel gave them: `tensor` may be a denser copy.
  Shape strides;
  /// The input whose memory it shares, if effects were observed.
  std::string aliases;
  /// Whether it starts where an earlier result does, if effects were observed.
  bool repeats = false;

  /// `output[1]['mean']`, `gradient['x']`
  [[nodiscard]] std::string name() const;
  /// As `--accept` names it: `output.loss`. The gradients go together, and so does the state.
  [[nodiscard]] std::string field() const;
};

}  // namespace kg::harness
