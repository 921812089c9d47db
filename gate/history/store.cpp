#include "gate/history/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <sstream>
#include <thread>
#include <tuple>

#include "gate/git/objects.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::history {
namespace {

constexpr const char* kMarkerFile = "KERNELGATE";
constexpr const char* kMarkerText =
    "This branch holds the results of `kernelgate sync`, one file each under records/.\n"
    "`kernelgate history` shows them. Any record may be deleted without harm to the others.\n";

/// Repeats `attempt` while it throws. A failure after which `state` is another means that some
/// other writer got through, so only failures without such progress count towards giving up.
template <typename State, typename Attempt>
void retry(State state, Attempt attempt) {
  constexpr int kMaxAttempts = 200;
  constexpr int kMaxStalls = 4;
  std::random_device random;
  std::optional<std::string> previous;
  for (int attempts = 1, stalls = 0;; ++attempts) {
    try {
      const std::optional<std::string> current = state();
      if (current != previous) stalls = 0;
      previous = current;
      return attempt(current);
    } catch (const UsageError&) {
      throw;
    } catch (const std::runtime_error&) {
      if (++stalls > kMaxStalls || attempts == kMaxAttempts) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % (50U << stalls)));
  }
}

/// The next object in the output of `git cat-file --batch`.
std::string next_object(std::istream& batch) {
  std::string header;
  std::getline(batch, header);
  if (header.ends_with(" missing")) throw std::runtime_error("git does not have its content");
  std::string text(std::stoull(header.substr(header.rfind(' '))), '\0');
  batch.read(text.data(), static_cast<std::streamsize>(text.size())).ignore();
  return text;
}

std::string passed_over(const std::string& path, std::string_view reason) {
  return fmt::format("passed over {}: {}", path, clipped(plain_text(reason), 200));
}

}  // namespace

Store::Store(git::Repository repository, std::string branch, std::optional<Remote> remote)
    : repository_(std::move(repository)), branch_(std::move(branch)), remote_(std::move(remote)) {
  if (repository_.attempt({"check-ref-format", local_ref()}).code != 0) {
    throw UsageError(fmt::format("\"{}\" cannot be the name of a branch", branch_));
  }
}

Contents Store::read() const {
  Contents contents;
  Tip remote;
  try {
    if (remote_) remote = remote_->offline ? tip_of(tracking_ref()) : fetch();
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    remote = tip_of(tracking_ref());
    contents.problems.push_back(fmt::format(
        "{} did not answer, so newer records may be missing: {}", remote_->name, error.what()));
  }
  Files files = records_in(remote);
  files.merge(unpublished(tip_of(local_ref()), remote));

  std::string wanted;
  for (const auto& [path, blob] : files) {
    if (blob.bytes <= kMaxRecordBytes) wanted += blob.id + "\n";
  }
  std::istringstream batch(repository_.run({"cat-file", "--batch"}, {.input = wanted}));
  for (const auto& [path, blob] : files) {
    try {
      if (blob.bytes > kMaxRecordBytes) throw std::runtime_error("it is too large");
      contents.records.push_back(record_from_json(next_object(batch)));
    } catch (const std::exception& error) {
      contents.problems.push_back(passed_over(path, error.what()));
    }
  }
  std::ranges::stable_sort(contents.records, {}, [](const Record& record) {
    return std::tie(record.committed_at, record.depth, record.step.started_at);
  });
  return contents;
}

void Store::add(const Record& record) const {
  const Blob blob = store_blob(to_json(record));
  if (blob.bytes > kMaxRecordBytes) {
    throw std::runtime_error(fmt::format(
        "the record is past the limit of {}; sync fewer kernels at once", bytes(kMaxRecordBytes)));
  }
  const std::string& head = record.step.head.commit;
  const std::string path =
      fmt::format("records/{}/{}-{}.json", head.substr(0, 2), head, blob.id.substr(0, 12));
  retry([&] { return tip_of(local_ref()); },
        [&](const Tip& tip) {
          move_local_branch(tip, commit(tip, {{path, blob}}, "Record " + head));
        });
}

void Store::publish() const {
  if (!remote_ || remote_->offline) return;
  retry([&] { return fetch(); },
        [&](const Tip& remote) {
          const Tip local = tip_of(local_ref());
          const Files pending = unpublished(local, remote);
          if (pending.empty()) return;
          const std::string next =
              commit(remote, pending, "Add " + counted(pending.size(), "record"));
          ask_remote(
              {"push", "--quiet", "--no-verify", "--", remote_->name, next + ":" + local_ref()});
          // Fails only if a record was added meanwhile, and then that writer moves the branch.
          std::ignore = repository_.attempt({"update-ref", local_ref(), next, *local});
        });
}

std::string Store::local_ref() const { return "refs/heads/" + branch_; }

std::string Store::tracking_ref() const {
  return fmt::format("refs/remotes/{}/{}", remote_->name, branch_);
}

Store::Tip Store::tip_of(const std::string& revision) const {
  Tip tip = repository_.find_commit(revision);
  if (tip && !repository_.read(*tip, kMarkerFile)) {
    throw UsageError(
        fmt::format("the branch \"{}\" holds something other than kernelgate's results; name "
                    "another with --branch",
                    branch_));
  }
  return tip;
}

std::string Store::ask_remote(const std::vector<std::string>& arguments) const {
  const harness::Completed done =
      remote_->attempt ? remote_->attempt(arguments) : repository_.attempt(arguments);
  if (done.code != 0) {
    throw std::runtime_error(fmt::format("git {} {}: {}", arguments.front(), done.ending,
                                         joined(plain_lines(done.errors), " ")));
  }
  return done.output;
}

Store::Tip Store::fetch() const {
  const std::string listed = ask_remote({"ls-remote", "--", remote_->name, local_ref()});
  if (listed.empty()) return std::nullopt;
  ask_remote({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
              "--no-recurse-submodules", "--", remote_->name,
              fmt::format("+{}:{}", local_ref(), tracking_ref())});
  return tip_of(tracking_ref());
}

Store::Files Store::records_in(const Tip& tip) const {
  Files files;
  if (!tip) return files;
  git::ObjectStore::of_checkout(repository_.root()).complete(*tip);
  const std::string listing = repository_.run({"ls-tree", "-r", "-l", "-z", *tip, "records"});
  for (const std::string& entry : split(listing, '\0')) {
    std::string mode;
    std::string type;
    Blob blob;
    std::istringstream(entry) >> mode >> type >> blob.id >> blob.bytes;
    if (type == "blob") files[entry.substr(entry.find('\t') + 1)] = blob;
  }
  return files;
}

Store::Files Store::unpublished(const Tip& local, const Tip& remote) const {
  Files files = records_in(local);
  if (!local || !remote) return files;
  // What both once had is left out too, so that a record deleted on the remote stays deleted.
  const std::string shared = repository_.attempt({"merge-base", *local, *remote}).output;
  for (const Tip& tip : {remote, shared.empty() ? Tip() : shared.substr(0, shared.find('\n'))}) {
    for (const auto& [path, blob] : records_in(tip)) files.erase(path);
  }
  return files;
}

Store::Blob Store::store_blob(const std::string& text) const {
  return {repository_.line({"hash-object", "-w", "--stdin"}, {.input = text}), text.size()};
}

std::string Store::commit(const Tip& parent, Files added, const std::string& message) const {
  const harness::Scratch scratch;
  git::Invocation own{.environment = {{"GIT_INDEX_FILE", scratch.path() / "index"},
                                      {"GIT_AUTHOR_NAME", "kernelgate"},
                                      {"GIT_AUTHOR_EMAIL", "kernelgate@example.invalid"},
                                      {"GIT_COMMITTER_NAME", "kernelgate"},
                                      {"GIT_COMMITTER_EMAIL", "kernelgate@example.invalid"}}};
  repository_.run({"read-tree", "--no-sparse-checkout", parent.value_or("--empty")}, own);
  if (!parent) added[kMarkerFile] = store_blob(kMarkerText);
  for (const auto& [path, blob] : added) {
    own.input += fmt::format("100644 {}\t{}{}", blob.id, path, '\0');
  }
  repository_.run({"update-index", "-z", "--index-info"}, own);
  own.input.clear();
  std::vector<std::string> arguments{"commit-tree", "-m", message,
                                     repository_.line({"write-tree"}, own)};
  if (parent) arguments.insert(arguments.end(), {"-p", *parent});
  return repository_.line(arguments, own);
}

void Store::move_local_branch(const Tip& from, const std::string& to) const {
  repository_.run({"update-ref", local_ref(), to, from.value_or("")});
}

}  // namespace kg::history
