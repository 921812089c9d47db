#include "gate/optimize/run_log.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <nlohmann/json.hpp>
#include <random>
#include <ranges>
#include <system_error>

#include "gate/optimize/code_block.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"

namespace kg::optimize {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kLogVersion = 1;
constexpr std::size_t kMaxLogBytes = std::size_t{1} << 30;
constexpr const char* kExtension = ".jsonl";
constexpr std::array<std::string_view, 8> kEventNames{
    "prompt", "failed_call", "reply", "verdict", "confirmation", "branch", "pull_request", "end"};

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Sorts by time.
std::string new_id() {
  return fmt::format("{:%Y%m%d-%H%M%S}-{:08x}", fmt::gmtime(std::time(nullptr)),
                     std::random_device()());
}

Record record_from(const Json& json) {
  const auto* name = std::ranges::find(kEventNames, json.at("event").get<std::string>());
  if (name == kEventNames.end()) throw std::runtime_error("unknown event");
  return {static_cast<Event>(name - kEventNames.begin()), json.at("rewrite"), json.at("text"),
          json.at("body")};
}

void read_start(const Json& json, Transcript& transcript) {
  if (json.at("format_version") != kLogVersion) throw std::runtime_error("another version");
  transcript.id = json.at("id");
  transcript.identity = {
      json.at("commit"), json.at("kernel"),
      json.at("file"),   json.at("provider") == "openai" ? Protocol::openai : Protocol::anthropic,
      json.at("model"),  json.at("settings")};
}

/// Without the half line that a kill may leave.
std::string whole_lines_of(const fs::path& path) {
  std::string text = read_file(path, kMaxLogBytes);
  text.erase(text.rfind('\n') + 1);
  return text;
}

}  // namespace

Transcript Transcript::read(const fs::path& path) {
  const std::string text = whole_lines_of(path);
  const std::vector<std::string_view> lines = lines_of(text);
  Transcript transcript{.path = path};
  std::size_t at = 0;
  try {
    read_start(Json::parse(lines.at(0)), transcript);
    while (++at < lines.size()) transcript.records.push_back(record_from(Json::parse(lines[at])));
  } catch (const std::exception&) {
    throw UsageError(fmt::format(
        "{}:{}: not a line of a version {} run log; name a file that `kernelgate optimize` wrote",
        path.string(), at + 1, kLogVersion));
  }
  return transcript;
}

std::optional<Record> Transcript::find(Event event, int rewrite) const {
  std::optional<Record> last;
  for (const Record& record : records) {
    if (record.event == event && record.rewrite == rewrite) last = record;
  }
  return last;
}

std::optional<Record> Transcript::find(Event event) const {
  std::optional<Record> last;
  for (const Record& record : records) {
    if (record.event == event) last = record;
  }
  return last;
}

std::optional<std::string> Transcript::code_of(int rewrite) const {
  const std::optional<Record> record = find(Event::reply, rewrite);
  if (!record) return std::nullopt;
  const Reply reply = decode(identity.protocol, record->body);
  if (reply.ending != Reply::Ending::finished) return std::nullopt;
  return code_in(reply.text, identity.file);
}

fs::path log_folder(const git::Repository& repository) {
  return repository.root() / repository.line({"rev-parse", "--git-common-dir"}) / "kernelgate" /
         "optimize";
}

std::vector<Transcript> transcripts_in(const fs::path& folder) {
  std::vector<Transcript> found;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    try {
      if (entry.path().extension() == kExtension) found.push_back(Transcript::read(entry.path()));
    } catch (const UsageError&) {
      continue;  // One damaged log must not block other runs.
    }
  }
  std::ranges::sort(found, std::greater(), &Transcript::id);
  return found;
}

fs::path RunLog::choose(const fs::path& folder, const RunIdentity& identity, bool resume) {
  fs::create_directories(folder);
  for (const Transcript& earlier : transcripts_in(folder)) {
    if (earlier.identity != identity) continue;
    if (resume && !earlier.find(Event::end)) return earlier.path;
    break;
  }
  return folder / (new_id() + kExtension);
}

RunLog::RunLog(const fs::path& path, const RunIdentity& identity) {
  const int fd = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (fd < 0) {
    throw UsageError(fmt::format("cannot write the run log {}: {}; name another with --log",
                                 path.string(), std::generic_category().message(errno)));
  }
  file_ = harness::Descriptor(fd, "open");
  if (!fs::is_regular_file(path)) {
    throw UsageError(fmt::format("{} is not a plain file; name one with --log", path.string()));
  }
  if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(
        fmt::format("another `kernelgate optimize` is writing {}; wait for it, or pass --fresh",
                    path.string()));
  }
  if (fs::file_size(path) == 0) {
    write(line_of({{"event", "start"},
                   {"format_version", kLogVersion},
                   {"id", new_id()},
                   {"commit", identity.commit},
                   {"kernel", identity.kernel},
                   {"file", identity.file},
                   {"provider", identity.protocol == Protocol::openai ? "openai" : "anthropic"},
                   {"model", identity.model},
                   {"settings", identity.settings}}));
  }
  transcript_ = Transcript::read(path);
  if (transcript_.identity != identity) {
    const RunIdentity& other = transcript_.identity;
    throw UsageError(fmt::format(
        "{} is the log of another run ({} at {:.10} with {}, under that run's filters); repeat "
        "that run's options, or name a new file",
        path.string(), other.kernel, other.commit, other.model));
  }
  fs::resize_file(path, whole_lines_of(path).size());
}

void RunLog::add(const Record& record) {
  const std::string line =
      line_of({{"event", kEventNames.at(static_cast<std::size_t>(record.event))},
               {"rewrite", record.rewrite},
               {"text", record.text},
               {"body", record.body}});
  write(line);
  // Read back, so that this run sees the very bytes that a resumed one or an audit will.
  transcript_.records.push_back(record_from(Json::parse(line)));
}

void RunLog::write(const std::string& line) const {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) harness::throw_errno("writing the run log");
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  if (fsync(file_.get()) != 0) harness::throw_errno("writing the run log");
}

}  // namespace kg::optimize
