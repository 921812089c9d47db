#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"
#include "gate/history/record.hpp"

namespace kg::history {

inline constexpr const char* kDefaultBranch = "kernelgate-history";

struct Remote {
  std::string name;
  /// Read it as the clone last saw it, and push nothing.
  bool offline = false;
  /// Runs a git command that needs credentials. Unset: with what the clone has.
  std::function<harness::Completed(const std::vector<std::string>&)> attempt;
};

struct Contents {
  /// Oldest commit first.
  std::vector<Record> records;
  /// A line for each record that was passed over, and for a remote that did not answer.
  std::vector<std::string> problems;
};

/// Records on a branch of their own, a file each, named by its content: writers never conflict,
/// and every write is one atomic move of a ref. The checkout and the index are never touched.
class Store {
 public:
  /// Throws UsageError, here or later, if the branch is not one of results.
  Store(git::Repository repository, std::string branch, std::optional<Remote> remote);

  [[nodiscard]] const std::string& branch() const { return branch_; }
  /// The remote's records, and those that only the local branch has yet.
  [[nodiscard]] Contents read() const;
  /// Commits to the local branch.
  void add(const Record& record) const;
  /// Pushes what the remote lacks on top of what it has, again when another writer came first.
  /// If it throws, the records stay on the local branch for the next call.
  void publish() const;

 private:
  struct Blob {
    std::string id;
    std::uint64_t bytes = 0;
  };
  using Files = std::map<std::string, Blob>;
  using Tip = std::optional<std::string>;

  [[nodiscard]] std::string local_ref() const;
  [[nodiscard]] std::string tracking_ref() const;
  [[nodiscard]] Tip tip_of(const std::string& revision) const;
  std::string ask_remote(const std::vector<std::string>& arguments) const;
  [[nodiscard]] Tip fetch() const;
  [[nodiscard]] Files records_in(const Tip& tip) const;
  [[nodiscard]] Files unpublished(const Tip& local, const Tip& remote) const;
  [[nodiscard]] Blob store_blob(const std::string& text) const;
  [[nodiscard]] std::string commit(const Tip& parent, Files added,
                                   const std::string& message) const;
  void move_local_branch(const Tip& from, const std::string& to) const;

  git::Repository repository_;
  std::string branch_;
  std::optional<Remote> remote_;
};

}  // namespace kg::history
