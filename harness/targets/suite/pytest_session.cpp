#include "harness/targets/suite/pytest_session.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/model/fault.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

using Message = nlohmann::json;

Reading ending_of(const Message& reply) {
  const std::string status = reply.at("status");
  Reading reading{.why = reply.at("why"), .log_tail = MemoryFile(reply.value("log", "")).tail()};
  if (status == "skipped") reading.status = Reading::Status::skipped;
  if (status == "wrong") reading.status = Reading::Status::wrong;
  if (status == "broken") reading.status = Reading::Status::broken;
  return reading;
}

/// The leaves' values lie one after the other in `bytes`.
std::vector<ResultLeaf> result_leaves(const Message& leaves, std::string_view bytes) {
  std::vector<ResultLeaf> results;
  for (const Message& leaf : leaves) {
    ResultLeaf& result = results.emplace_back(ResultLeaf{leaf.at("path"), leaf.at("text")});
    if (!leaf.contains("dtype")) continue;
    result.precision = dtype_named(leaf.at("precision").get<std::string>()).value();
    const Tensor& tensor = result.tensor.emplace(Tensor::allocate(
        dtype_named(leaf.at("dtype").get<std::string>()).value(), leaf.at("shape")));
    const std::string_view values = bytes.substr(0, tensor.span_bytes());
    if (values.size() != tensor.span_bytes()) throw std::length_error("a result is cut short");
    std::memcpy(tensor.data.get(), values.data(), values.size());
    bytes.remove_prefix(values.size());
  }
  return results;
}

}  // namespace

PytestSession::PytestSession(const SuiteTree& tree, const std::string& script,
                             const Placement& placement, std::uint64_t seed)
    : tree_(tree) {
  Command command = tree.command(script, {}, placement);
  Environment& environment = command.environment;
  std::string& path = environment["PYTHONPATH"];
  path += (path.empty() ? "" : ":") + (tree.library() / "python").string();
  std::string& plugins = environment["PYTEST_PLUGINS"];
  plugins += fmt::format("{}kernelgate_pytest.plugin", plugins.empty() ? "" : ",");
  environment["KERNELGATE_SUITE_SEED"] = std::to_string(seed & 0xffffffff);
  auto [ours, theirs] = Channel::open();
  channel_.emplace(std::move(ours));
  const MemoryFile no_input;
  child_.emplace(command, std::vector{no_input.fd(), log_.fd(), log_.fd(), theirs.get()});
}

std::string PytestSession::exchange(const std::string& request, double seconds) {
  // Once it has ended, its number may be another's.
  if (!child_->has_ended()) kill(-child_->pid(), SIGCONT);
  const Stopwatch clock;
  bool timed_out = false;
  std::optional<std::string> reply;
  if (request.empty() || channel_->send(request)) {
    reply = channel_->receive([&] {
      log_.trim();
      return timed_out = clock.seconds() > seconds;
    });
  }
  if (reply) {
    kill(-child_->pid(), SIGSTOP);
    return *reply;
  }
  const Side side = tree_.site().side;
  if (timed_out) {
    child_->finish();
    throw Fault(Fault::Kind::timed_out, side,
                fmt::format("ran past its limit of {:g} s while {}", seconds, doing_), log_.tail());
  }
  // The socket closes a moment before the command ends.
  while (!child_->ends_within_tick() && clock.seconds() < seconds) log_.trim();
  const bool ended = child_->has_ended();
  const int status = child_->finish();
  throw Fault(ended && was_killed_from_outside(status) ? Fault::Kind::killed : Fault::Kind::died,
              side,
              fmt::format("does not run: its command {} while {}", describe_status(status), doing_),
              log_.tail());
}

template <typename Read>
auto PytestSession::ask(const std::string& request, double seconds, const Read& read) {
  const std::string reply = exchange(request, seconds);
  try {
    return read(Message::parse(reply));
  } catch (const Fault&) {
    throw;
  } catch (const std::exception& error) {
    throw Fault(Fault::Kind::died, tree_.site().side,
                fmt::format("gave no usable answer while {}: {}", doing_, error.what()),
                log_.tail());
  }
}

std::map<std::string, std::string> PytestSession::collect() {
  return ask("", tree_.settings().build_timeout.count(), [&](const Message& reply) {
    if (const std::string errors = reply.at("errors"); !errors.empty()) {
      throw Fault(Fault::Kind::raised, tree_.site().side, "has tests that pytest cannot collect",
                  MemoryFile(errors).tail());
    }
    return reply.at("files").get<std::map<std::string, std::string>>();
  });
}

Reading PytestSession::try_once(const std::string& name, bool with_results) {
  doing_ = "running " + name;
  const std::string file = with_results ? tree_.fresh_file() : "";
  return ask(Message{{"test", name}, {"results", file}}.dump(), tree_.seconds_for(1),
             [&](const Message& reply) {
               Reading reading = ending_of(reply);
               reading.results = result_leaves(reply.at("leaves"), contents_of(file));
               return reading;
             });
}

std::variant<PytestSession::Held, Reading> PytestSession::hold(const std::string& name) {
  doing_ = "running " + name;
  return ask(Message{{"test", name}}.dump(), tree_.seconds_for(1),
             [](const Message& reply) -> std::variant<Held, Reading> {
               if (reply.contains("status")) return ending_of(reply);
               return Held{reply.at("most_blocks"), reply.at("calls")};
             });
}

std::variant<PytestSession::Block, Reading> PytestSession::time(std::int64_t calls) {
  return ask(Message{{"time", calls}}.dump(), tree_.seconds_for(1),
             [&](const Message& reply) -> std::variant<Block, Reading> {
               if (reply.contains("status")) return ending_of(reply);
               const auto each = [&](const char* key) {
                 return std::max(reply.at(key).get<double>(), 1.0) / static_cast<double>(calls);
               };
               return Block{each("ns"), each("cost_ns")};
             });
}

Reading PytestSession::release() {
  return ask(Message{{"release", true}}.dump(), tree_.seconds_for(1), ending_of);
}

Status PytestSession::end() {
  doing_ = "tearing its fixtures down";
  return ask(Message{{"end", true}}.dump(), tree_.seconds_for(1), [](const Message& reply) {
    const std::vector<std::string> prefixes = reply.at("installations");
    return Status{.python = reply.at("python"),
                  .torch = reply.at("torch"),
                  .installations = {prefixes.begin(), prefixes.end()},
                  .modules = reply.at("modules")};
  });
}

}  // namespace kg::harness
