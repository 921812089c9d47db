#pragma once

#include "gate/record/probe.hpp"

namespace kg::record {

inline Seen tensor_of(const std::string& name, const Lengths& shape, const std::string& data = "") {
  Lengths strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  Seen made{.kind = Seen::Kind::tensor,
            .key = name,
            .tensor = {data.empty() ? "float32" : "int64", "cpu", shape, strides, Interval{0, 2}}};
  made.tensor.data = data;
  return made;
}

inline Call call_to(const std::string& name, int line, std::vector<Seen> arguments, Lines lines) {
  return {.callee = {.module = "ops",
                     .file = "/p/ops.py",
                     .name = name,
                     .code_file = "/p/ops.py",
                     .code_line = line},
          .arguments = std::move(arguments),
          .gives = true,
          .evidence = {.lines = std::move(lines)}};
}

inline bool passes(const Call& call, const std::string& key) {
  return call.arguments && std::ranges::count(*call.arguments, key, &Seen::key) > 0;
}

/// Runs the lines that the call was seen to, in one large operation.
inline Outcome as_it_was_seen(const Call& call, Redraw) {
  return {.lines = call.evidence.lines, .operations = 1, .elements = 1e6};
}

}  // namespace kg::record
