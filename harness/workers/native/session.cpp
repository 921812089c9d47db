#include "harness/workers/native/session.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <thread>

#include "harness/process/waiting.hpp"
#include "harness/workers/native/error.hpp"
#include "harness/workers/native/system.hpp"

namespace kg::harness::native {
namespace {

namespace fs = std::filesystem;

/// For the rest of the process's life.
std::span<std::byte> map_whole(const Descriptor& file) {
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0) throw_errno("fstat");
  const auto size = static_cast<std::size_t>(facts.st_size);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw_errno("mmap");
  return {static_cast<std::byte*>(memory), size};
}

KernelFunction find_kernel(const std::string& library, const std::string& entry) {
  if (!fs::is_regular_file(library)) {
    throw Error(
        "KernelNotFoundError",
        fmt::format("there is no file {}; make it with `build:`, or correct `library:`", library));
  }
  void* handle = dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw Error("ImportError", dlerror());
  void* function = dlsym(handle, ("kernelgate_1_" + entry).c_str());
  if (function == nullptr) {
    throw Error("KernelNotFoundError",
                fmt::format("{} defines no `{}`; define it with KERNELGATE_KERNEL or "
                            "KERNELGATE_ATEN_KERNEL, or name another with `entry:`",
                            library, entry));
  }
  return reinterpret_cast<KernelFunction>(function);
}

Argument decode_argument(const Json& item) {
  Argument argument{.name = item.at("name")};
  const Json value = item.value("value", Json());
  if (item.contains("dtype")) {
    argument.held =
        Placed{item.at("dtype"), item.at("shape"), item.at("strides"), item.at("offset")};
  } else if (item.contains("real")) {
    argument.held = std::stod(item.at("real").get<std::string>());
  } else if (value.is_boolean()) {
    argument.held = std::int64_t{value.get<bool>()};
  } else if (value.is_number_integer()) {
    argument.held = value.get<std::int64_t>();
  } else if (value.is_number()) {
    argument.held = value.get<double>();
  } else if (value.is_string()) {
    argument.held = value.get<std::string>();
  } else if (!value.is_null() || item.contains("pickle")) {
    throw Error("TypeError", fmt::format("a native kernel takes tensors, numbers and texts, and "
                                         "{} is none of those",
                                         argument.name));
  }
  return argument;
}

int position_in(const std::string& key) {
  int position = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), position);
  if (error != std::errc() || end != key.data() + key.size()) {
    throw Error("TypeError",
                "a native kernel's outputs have no names; give positions in `outputs:`");
  }
  return position;
}

}  // namespace

Json Session::answer(const Json& request, const std::vector<Descriptor>& descriptors) {
  const std::string operation = request.at("op");
  if (operation == "run") return run(request);
  if (operation == "load") return load(request, descriptors);
  if (operation == "bind") return bind(request);
  if (operation == "revisit") return revisit(request);
  if (operation == "status") return status();
  if (operation == "peak") return {{"bytes", nullptr}};
  if (operation == "reset_peak") {
    kept_.clear();
    return_freed_memory();
    return Json::object();
  }
  throw Error("NotImplementedError", fmt::format("`{}` is only for Python kernels", operation));
}

Json Session::load(const Json& request, const std::vector<Descriptor>& descriptors) {
  if (request.at("device") != "cpu") {
    throw Error("NoDeviceError",
                "a `library:` runs only on the CPU; for a GPU, call it from a "
                "Python `file:`, through torch.utils.cpp_extension or ctypes");
  }
  if (request.at("has_init")) throw Error("TypeError", "a native kernel takes no `init:`");
  for (const auto& variable : request.at("environment").items()) {
    setenv(variable.key().c_str(), variable.value().get<std::string>().c_str(), 1);
  }
  inputs_ = map_whole(descriptors.at(0));
  results_.memory = map_whole(descriptors.at(1));
  fs::current_path(request.at("tree").get<std::string>());
  library_ = request.at("library");
  const std::string entry = request.at("entry").at("attribute");
  kernel_ = find_kernel(library_, entry.empty() ? "run" : entry);
  return {{"own_inputs", false},
          {"has_state", false},
          {"sizes", Json::object()},
          {"threads", thread_count()}};
}

Json Session::bind(const Json& request) {
  if (request.at("backward")) {
    throw Error("NotImplementedError",
                "a native kernel has no `backward:`; gate its backward "
                "function as a kernel of its own");
  }
  set_torch_threads(request.at("threads"));
  selected_.clear();
  for (const Json& key : request.at("outputs")) selected_.push_back(position_in(key));
  kept_.clear();
  return Json::object();
}

Json Session::run(const Json& request) {
  const Stopwatch clock;
  results_.used = 0;
  kept_.clear();
  std::optional<std::uint8_t> poison;
  if (!request.at("poison").is_null()) poison = request.at("poison").get<std::uint8_t>();

  std::vector<Call> staged;
  for (const Json& call : request.at("calls")) {
    std::vector<Argument> arguments;
    for (const Json& item : call.at("arguments")) arguments.push_back(decode_argument(item));
    staged.emplace_back(std::move(arguments), inputs_, call.at("seed").get<std::uint64_t>());
  }
  Json replies = Json::array();
  for (Call& next : staged) {
    Call call = std::move(next);
    const double ns = call.time(kernel_, poison);
    // At once, so that work which is still running shows as a wrong result.
    Json outputs = request.at("discard") ? Json::array() : export_outputs(call);
    replies.push_back(
        {{"outputs", std::move(outputs)}, {"throttled", false}, {"ns", ns}, {"host_ns", ns}});
    if (request.at("keep")) kept_.push_back(std::move(call));
  }
  return {{"calls", std::move(replies)}, {"elapsed_ns", clock.seconds() * 1e9}};
}

Json Session::revisit(const Json& request) {
  std::this_thread::sleep_for(std::chrono::duration<double>(request.at("seconds").get<double>()));
  Json calls = Json::array();
  for (const Call& call : kept_) calls.push_back(export_outputs(call));
  kept_.clear();
  return {{"calls", std::move(calls)}};
}

/// Named as a Python function's would be, so that `reference:` can be one.
Json Session::export_outputs(const Call& call) {
  const auto count = static_cast<int>(call.output_count());
  Json leaves = Json::array();
  const auto add = [&](const std::string& name, int position) {
    Json leaf{{"name", name}, {"kind", "None"}};
    const auto index = static_cast<std::size_t>(position < 0 ? position + count : position);
    if (const auto placed = count > 0 ? call.copy_out(index, results_) : std::nullopt) {
      leaf.update({{"kind", "a tensor on cpu"},
                   {"dtype", placed->dtype},
                   {"shape", placed->shape},
                   {"strides", placed->strides},
                   {"offset", placed->offset}});
    }
    leaves.push_back(std::move(leaf));
  };
  for (const int position : selected_) {
    if (position >= count || position < -count) {
      throw Error("IndexError",
                  fmt::format("`outputs:` names {}, and it made {}", position, count));
    }
    add(fmt::format("output[{}]", position), position);
  }
  if (!selected_.empty()) return leaves;
  if (count <= 1) add("output", 0);
  for (int position = 0; count > 1 && position < count; ++position) {
    add(fmt::format("output[{}]", position), position);
  }
  return leaves;
}

Json Session::status() const {
  return {{"python", ""},
          {"torch", torch_version()},
          {"debug_build", false},
          {"gpu", ""},
          {"threads", torch_threads()},
          {"flags", Json::array()},
          {"installations", Json::array({torch_prefix().string()})},
          {"modules", Json::array({Json::array({"", library_})})},
          {"replaced_clocks", Json::array()},
          {"saw_subclass", false}};
}

}  // namespace kg::harness::native
