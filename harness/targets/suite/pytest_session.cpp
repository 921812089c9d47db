#include "harness/targets/suite/pytest_session.hpp"

#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/model/fault.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

using Message = nlohmann::json;

/// The second shows what the first left behind, and the third what takes turns.
constexpr int kComparedCalls = 3;
/// Past so many bytes of results, an array is known by its hash alone.
constexpr std::size_t kRoomForResults = std::size_t{512} << 20;

Reading ending_of(const Message& reply) {
  const std::string status = reply.at("status");
  Reading reading{.why = reply.at("why"), .log_tail = MemoryFile(reply.value("log", "")).tail()};
  if (status == "skipped") reading.status = Reading::Status::skipped;
  if (status == "wrong") reading.status = Reading::Status::wrong;
  if (status == "broken") reading.status = Reading::Status::broken;
  for (const Message& part : reply.value("lines", Message::array())) add_lines(reading.lines, part);
  return reading;
}

ResultLeaf described_leaf(const Message& leaf) {
  using enum ResultLeaf::Form;
  using enum ResultLeaf::Use;
  static const std::map<std::string, ResultLeaf::Form> kForms{
      {"plain", plain}, {"array", array}, {"branch", branch}, {"opaque", opaque}};
  static const std::map<std::string, ResultLeaf::Use> kUses{
      {"result", result}, {"written", written}, {"read", read}};
  return {
      .path = leaf.at("path"),
      .kind = leaf.at("kind"),
      .text = leaf.at("text"),
      .form = kForms.at(leaf.at("form")),
      .use = kUses.at(leaf.at("use")),
      .is_attribute = leaf.at("is_attribute"),
      .is_private = leaf.at("is_private"),
      .precision = dtype_named(leaf.at("precision").get<std::string>()).value_or(DType::float32)};
}

Tensor next_array(const Message& leaf, std::istream& file) {
  const std::optional<DType> dtype = dtype_named(leaf.at("dtype").get<std::string>());
  if (!dtype) throw std::invalid_argument("a result has an unknown dtype");
  Tensor tensor = Tensor::allocate(*dtype, leaf.at("shape"));
  if (!file.read(reinterpret_cast<char*>(tensor.data.get()),
                 static_cast<std::streamsize>(tensor.span_bytes()))) {
    throw std::length_error("a result is cut short");
  }
  return tensor;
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

std::optional<ResultLeaves> PytestSession::look() {
  const std::filesystem::path file = tree_.fresh_file();
  const Message request{{"file", file},
                        {"room", kRoomForResults - std::min(array_bytes_, kRoomForResults)},
                        {"folders", Message::array({tree_.site().tree, file.parent_path()})}};
  return ask(request.dump(), tree_.settings().build_timeout.count(),
             [&](const Message& reply) -> std::optional<ResultLeaves> {
               if (reply.empty()) return std::nullopt;
               ResultLeaves leaves;
               std::ifstream values(file, std::ios::binary);
               for (const Message& each : reply.at("leaves")) {
                 ResultLeaf& leaf = leaves.emplace_back(described_leaf(each));
                 const std::string key = leaf.kind + leaf.text;
                 if (each.at("data").get<bool>()) {
                   const auto [kept, is_new] = arrays_.emplace(key, next_array(each, values));
                   if (is_new) array_bytes_ += kept->second.span_bytes();
                 }
                 if (const auto kept = arrays_.find(key); kept != arrays_.end())
                   leaf.tensor = kept->second;
               }
               return leaves;
             });
}

Reading PytestSession::try_once(const std::string& name, bool with_results) {
  doing_ = "running " + name;
  const auto unless_paused = [](const Message& reply) {
    return reply.contains("pause") ? std::nullopt : std::optional(ending_of(reply));
  };
  std::vector<ResultLeaves> results;
  const Message start{
      {"test", name}, {"calls", with_results ? kComparedCalls : 1}, {"compares", with_results}};
  for (std::string request = start.dump();; request = "{}") {
    if (std::optional<Reading> ending = ask(request, tree_.seconds_for(1), unless_paused)) {
      ending->results = std::move(results);
      return *std::move(ending);
    }
    if (std::optional<ResultLeaves> leaves = look()) results.push_back(*std::move(leaves));
  }
}

ResultLeaves PytestSession::last_result() {
  ResultLeaves leaves = look().value_or(ResultLeaves{});
  arrays_.clear();
  array_bytes_ = 0;
  return leaves;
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
