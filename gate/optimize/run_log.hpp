#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"
#include "gate/optimize/reply.hpp"
#include "harness/process/descriptor.hpp"

namespace kg::optimize {

/// What a run is about. A run resumes only where all of it is the same.
struct RunIdentity {
  std::string commit;
  std::string kernel;
  std::string file;
  Protocol protocol = Protocol::anthropic;
  std::string model;
  /// A digest of the config and the command line's filters.
  std::string settings;
  bool operator==(const RunIdentity&) const = default;
};

enum class Event {
  prompt,
  failed_call,   ///< an attempt that gave no reply; `body` is what came instead
  reply,         ///< `body` is the raw response
  verdict,       ///< `body` is the report against the best so far, if the gate ran
  confirmation,  ///< `body` is the report against the original
  branch,        ///< `text` is its name, and `body` its commit
  pull_request,  ///< `text` is its address, and `body` its commit
  end,
};

struct Record {
  Event event = Event::end;
  /// From 1; 0 for the run as a whole.
  int rewrite = 0;
  std::string text;
  std::string body;
};

/// A run log's content.
struct Transcript {
  std::filesystem::path path;
  /// Stands in the winner's commit message.
  std::string id;
  RunIdentity identity;
  std::vector<Record> records;

  /// Ignores a last line that was cut short. Throws UsageError on any other damage.
  static Transcript read(const std::filesystem::path& path);

  /// The last such record.
  [[nodiscard]] std::optional<Record> find(Event event, int rewrite) const;
  [[nodiscard]] std::optional<Record> find(Event event) const;
  /// The file that the model wrote in a finished reply, decoded afresh from the raw response.
  [[nodiscard]] std::optional<std::string> code_of(int rewrite) const;
};

/// Inside the git folder, so that the checkout stays as it is.
std::filesystem::path log_folder(const git::Repository& repository);
/// The readable logs in a folder, newest first.
std::vector<Transcript> transcripts_in(const std::filesystem::path& folder);

/// JSON lines, each on disk before the run goes on. One process at a time may hold a log.
class RunLog {
 public:
  /// Continues the file, which must be of this identity, or starts it.
  RunLog(const std::filesystem::path& path, const RunIdentity& identity);

  /// The newest unfinished log of this identity in the folder, if `resume`; else a new name.
  static std::filesystem::path choose(const std::filesystem::path& folder,
                                      const RunIdentity& identity, bool resume);

  [[nodiscard]] const Transcript& transcript() const { return transcript_; }
  void add(const Record& record);

 private:
  void write(const std::string& line) const;

  harness::Descriptor file_;
  Transcript transcript_;
};

}  // namespace kg::optimize
