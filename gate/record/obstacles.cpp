#include "gate/record/obstacles.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/config/text.hpp"

namespace kg::record {
namespace {

std::optional<Obstacle> obstacle_in_part(const Seen& value, const Seen& argument, bool constructs) {
  const auto because = [&](std::string reason, const std::string& what) {
    return Obstacle{std::move(reason), fmt::format("{}: {}", argument.key, what)};
  };
  const std::string cannot =
      constructs ? "made from something that a config cannot hold; gate a factory function"
                 : "called with something that a config cannot hold; write a generator";
  const SeenTensor& tensor = value.tensor;
  if (value.kind == Seen::Kind::other) return because(cannot, value.text);
  if (!value.key.empty() && value.key != config::kEarlierCalls &&
      !config::is_identifier(value.key)) {
    return because(cannot, "the key " + config::in_quotes(value.key));
  }
  if (value.kind == Seen::Kind::object && value.symbol.empty() && !argument.annotated) {
    return because("a parameter needs an annotation to get its type from a config", value.text);
  }
  if (value.kind != Seen::Kind::tensor) return std::nullopt;
  if (constructs) return because(cannot, "Tensor");
  if (!harness::dtype_named(tensor.dtype)) return because(cannot, tensor.dtype);
  if (tensor.device != "cpu" && tensor.device != "cuda") return because(cannot, tensor.device);
  if (std::ranges::count(tensor.shape, 0) > 0) return Obstacle{"called only with empty tensors"};
  if (tensor.specials.contains("nan") && !tensor.written) return Obstacle{"called only with NaN"};
  return std::nullopt;
}

std::optional<Obstacle> obstacle_among(const std::vector<Seen>& arguments, bool constructs) {
  std::optional<Obstacle> found;
  for (const Seen& argument : arguments) {
    const auto look = [&](const Seen& value) {
      if (!found) found = obstacle_in_part(value, argument, constructs);
    };
    look(argument);
    for_each_seen(argument.items, look);
  }
  return found;
}

}  // namespace

std::optional<Obstacle> obstacle_in(const Call& call) {
  if (call.withheld) return call.withheld;
  if (!call.arguments) return Obstacle{"called in too many different ways"};
  if (call.callee.needs_construction && !call.init) {
    return Obstacle{
        "its object was loaded or made unseen, so its constructor's arguments are unknown"};
  }
  if (auto found = obstacle_among(call.init.value_or(std::vector<Seen>{}), true)) return found;
  if (auto found = obstacle_among(*call.arguments, false)) return found;
  bool has_tensor = false;
  bool writes = false;
  for_each_seen(*call.arguments, [&](const Seen& value) {
    has_tensor = has_tensor || value.kind == Seen::Kind::tensor;
    writes = writes || value.tensor.written;
  });
  if (!has_tensor && (!call.may_be_constant || call.arguments->empty())) {
    return Obstacle{"takes no tensor"};
  }
  if (!call.gives && !writes) return Obstacle{"returns no new tensor and writes to none"};
  return std::nullopt;
}

}  // namespace kg::record
