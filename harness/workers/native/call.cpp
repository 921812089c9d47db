#include "harness/workers/native/call.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>

#include "harness/model/vocabulary.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/native/error.hpp"
#include "harness/workers/native/system.hpp"

namespace kg::harness::native {

/// Memory from malloc, or an at::Tensor behind the bridge.
using Owned = std::unique_ptr<void, void (*)(void*)>;

struct Made {
  Owned owned;
  /// Where `owned` is plain memory, and not an at::Tensor.
  std::optional<DType> dtype;
  std::vector<std::int64_t> shape;
};

struct Outputs {
  const AtenBridge* aten = nullptr;
  std::optional<GuardedMemory::Touches> guard;
  std::list<GuardedMemory> guards;
  std::vector<Made> made;
};

namespace {

constexpr std::size_t kAlignment = 256;

/// As torch aligns a tensor.
constexpr std::size_t kOutputAlignment = 64;

DType known_dtype(const char* name) {
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) throw Error("TypeError", std::string("there is no dtype ") + name);
  return *dtype;
}

Owned output_memory(Outputs& outputs, std::size_t bytes) {
  if (outputs.guard) {
    const std::string name = "output " + std::to_string(outputs.made.size());
    outputs.guards.emplace_back(name, bytes, kOutputAlignment, *outputs.guard, 0);
    return {outputs.guards.back().data(), [](void*) {}};
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, kOutputAlignment, bytes) != 0) {
    throw Error("MemoryError",
                "there is no room for " + std::to_string(bytes) + " bytes of output");
  }
  return {memory, std::free};
}

void* add_output(kg_call* call, const char* name, std::size_t rank, const std::int64_t* shape) {
  const DType dtype = known_dtype(name);
  std::size_t bytes = bytes_of(dtype);
  for (const std::int64_t length : std::span(shape, rank)) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      throw Error("ValueError", "an output cannot have the length " + std::to_string(length));
    }
  }
  auto& outputs = *static_cast<Outputs*>(call->worker);
  Made made{output_memory(outputs, bytes), dtype, {shape, shape + rank}};
  return outputs.made.emplace_back(std::move(made)).owned.get();
}

void add_aten_output(kg_call* call, const void* tensor) {
  auto& [aten, guard, guards, made] = *static_cast<Outputs*>(call->worker);
  if (aten == nullptr) {
    throw Error("TypeError", "a library that calls `output_aten` must include kernelgate/aten.hpp");
  }
  made.push_back({Owned(aten->hold(tensor), aten->release)});
}

std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

/// From the first element to the end of the last.
std::size_t span_bytes_of(const Placed& tensor) {
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == 0) return 0;
    span += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  return static_cast<std::size_t>(span) * bytes_of(known_dtype(tensor.dtype.c_str()));
}

Placed copied_to(Results& results, const void* data, Placed tensor) {
  const std::size_t bytes = span_bytes_of(tensor);
  tensor.offset = results.used;
  if (tensor.offset + bytes > results.memory.size()) {
    throw Error("MemoryError", "the outputs do not fit in this machine's memory");
  }
  if (bytes > 0) std::memcpy(&results.memory[tensor.offset], data, bytes);
  results.used += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  return tensor;
}

struct Poison {
  explicit Poison(std::optional<std::uint8_t> byte) : active(byte) {
    if (active) poison_new_memory(byte);
  }
  ~Poison() {
    if (active) poison_new_memory(std::nullopt);
  }
  bool active;
};

}  // namespace

struct Call::State {
  const KernelLibrary* library = nullptr;
  /// What `arguments` point into.
  std::vector<Argument> given;
  /// Each guarded copy of an input, by the input's own place.
  std::map<std::byte*, std::shared_ptr<GuardedMemory>> copies;
  std::vector<Owned> tensors;

  std::vector<kg_argument> arguments;
  Outputs outputs;
  std::uint64_t seed = 0;

  std::byte* guarded_copy(const std::string& name, const Placed& tensor, std::byte* input) {
    std::shared_ptr<GuardedMemory>& copy = copies[input];
    if (copy) return copy->data();
    const std::size_t alignment = tensor.aligned || tensor.constant
                                      ? kOutputAlignment
                                      : bytes_of(known_dtype(tensor.dtype.c_str()));
    copy = std::make_shared<GuardedMemory>("`" + name + "`", span_bytes_of(tensor), alignment,
                                           outputs.guard.value(), copies.size());
    // A kernel may keep a constant's address.
    static std::vector<std::shared_ptr<GuardedMemory>> constants;
    if (tensor.constant) constants.push_back(copy);
    return copy->data();
  }

  void fill_copies() const {
    for (const auto& [input, copy] : copies) std::memcpy(copy->data(), input, copy->size());
  }
};

Call::Call(const KernelLibrary& library, std::vector<Argument> arguments,
           std::span<std::byte> inputs, std::uint64_t seed,
           std::optional<GuardedMemory::Touches> guard)
    : state_(std::make_unique<State>()) {
  state_->given = std::move(arguments);
  state_->seed = seed;
  state_->library = &library;
  const AtenBridge* aten = library.aten();
  state_->outputs.aten = aten;
  state_->outputs.guard = guard;
  state_->outputs.made.reserve(4);
  for (const Argument& given : state_->given) {
    kg_argument& argument = state_->arguments.emplace_back();
    argument.name = given.name.c_str();
    if (const auto* placed = std::get_if<Placed>(&given.held)) {
      argument.kind = KG_TENSOR;
      std::byte* input = &inputs[placed->offset];
      argument.data = guard ? state_->guarded_copy(given.name, *placed, input) : input;
      argument.dtype = placed->dtype.c_str();
      argument.rank = placed->shape.size();
      argument.shape = placed->shape.data();
      argument.strides = placed->strides.data();
      if (aten != nullptr) {
        argument.aten = state_->tensors.emplace_back(aten->wrap(&argument), aten->release).get();
      }
    } else if (const auto* integer = std::get_if<std::int64_t>(&given.held)) {
      argument.kind = KG_INTEGER;
      argument.integer = *integer;
      argument.real = static_cast<double>(*integer);
    } else if (const auto* real = std::get_if<double>(&given.held)) {
      argument.kind = KG_REAL;
      argument.real = *real;
    } else if (const auto* text = std::get_if<std::string>(&given.held)) {
      argument.kind = KG_TEXT;
      argument.text = text->c_str();
    }
  }
}

Call::Call(Call&&) noexcept = default;
Call& Call::operator=(Call&&) noexcept = default;
Call::~Call() = default;

void* Call::set_up(void* state) {
  state_->fill_copies();
  std::vector<kg_argument> arguments = state_->arguments;
  // Otherwise it could do the call's own work off the clock.
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto* placed = std::get_if<Placed>(&state_->given[index].held);
    if (placed == nullptr || placed->constant) continue;
    arguments[index].data = nullptr;
    arguments[index].aten = nullptr;
  }
  constexpr const char* kNoOutputs = "a set-up step has no outputs; leave its work in `state`";
  kg_call call{.arguments = arguments.data(),
               .count = arguments.size(),
               .output = [](kg_call*, const char*, std::size_t, const std::int64_t*) -> void* {
                 throw Error("TypeError", kNoOutputs);
               },
               .output_aten = [](kg_call*, const void*) { throw Error("TypeError", kNoOutputs); },
               .state = state};
  if (const char* refusal = state_->library->set_up(&call)) throw Error("an error", refusal);
  return call.state;
}

double Call::time(void* state, std::optional<std::uint8_t> poison) {
  state_->fill_copies();
  kg_call call{.arguments = state_->arguments.data(),
               .count = state_->arguments.size(),
               .seed = state_->seed,
               .output = add_output,
               .output_aten = add_aten_output,
               .worker = &state_->outputs,
               .state = state};
  if (const AtenBridge* aten = state_->outputs.aten) aten->seed(state_->seed);
  const Poison poisoned(poison);
  const Stopwatch clock;
  const char* refusal = state_->library->call(&call);
  const double seconds = clock.seconds();
  if (refusal != nullptr) throw Error("an error", refusal);
  for (const GuardedMemory& output : state_->outputs.guards) output.require_clean_slack();
  for (const auto& [input, copy] : state_->copies) {
    copy->require_clean_slack();
    std::memcpy(input, copy->data(), copy->size());
  }
  return seconds * 1e9;
}

std::size_t Call::output_count() const { return state_->outputs.made.size(); }

std::optional<Placed> Call::copy_out(std::size_t index, Results& results) const {
  const Made& made = state_->outputs.made.at(index);
  if (made.dtype) {
    return copied_to(
        results, made.owned.get(),
        {std::string(name_of(*made.dtype)), made.shape, row_major_strides(made.shape)});
  }
  const AtenBridge& aten = *state_->outputs.aten;
  kg_argument view{};
  const Owned exposed(aten.expose(made.owned.get(), &view), aten.release);
  if (!exposed) return std::nullopt;
  return copied_to(
      results, view.data,
      {view.dtype, {view.shape, view.shape + view.rank}, {view.strides, view.strides + view.rank}});
}

}  // namespace kg::harness::native
