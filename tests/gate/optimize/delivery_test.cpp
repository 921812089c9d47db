#include "gate/optimize/delivery.hpp"

#include <doctest/doctest.h>

#include "gate/forge/pulls.hpp"
#include "gate/optimize/audit.hpp"
#include "gate/optimize/commits.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "tests/gate/optimize/workshop.hpp"

using namespace kg;
using namespace kg::optimize;

namespace {

/// A run whose one rewrite, `better`, is on a branch.
struct Delivered : Workshop {
  Result result;

  Delivered() {
    repository.run({"update-index", "--chmod=+x", "kernel.py"});
    repository.run({"commit", "-q", "-m", "executable"});
    repository.run({"update-ref", "refs/remotes/origin/optimize-6", "HEAD"});
    replies = {"better"};
    reports = {faster(3), faster(2)};
    const Outcome outcome = search(1);
    RunLog opened = log();
    result = {identity(), opened.transcript().id, opened.transcript().path, outcome,
              make_branch(baseline(), *outcome.winner, {}, opened)};
  }

  [[nodiscard]] Audit audit_of(const std::string& revision) const {
    return audit_against_any(repository, repository.commit(revision),
                             transcripts_in(log_folder(repository)));
  }
  [[nodiscard]] std::string message() const {
    return repository.run({"log", "-1", "--format=%B", "optimize-7"});
  }
};

}  // namespace

TEST_CASE_FIXTURE(Delivered, "the winner is one commit on a new branch, made once") {
  CHECK(repository.commit("optimize-7^") == repository.commit("main"));
  CHECK(repository.read("optimize-7", "kernel.py") == "better\n");
  CHECK(plain_file_mode(repository, "optimize-7", "kernel.py") == "100755");
  CHECK(message().starts_with("Make kernel.py 2.00x faster\n"));
  // A forge obeys some words in a commit, and none in a block of text.
  for (const char* kept : {"\n> Fixes # 1, @ all [ skip ci]\n", "[batch, width]", "interval ["}) {
    CHECK_MESSAGE(holds(message(), kept), kept);
  }
  CHECK(holds(to_markdown(result, ""), "text\nFixes #1, @all [skip ci]\n"));

  RunLog opened = log();
  CHECK(make_branch(baseline(), *result.outcome.winner, {}, opened).name == "optimize-7");
  repository.run({"branch", "--force", "optimize-7", "main"});
  CHECK(make_branch(baseline(), *result.outcome.winner, {}, opened).name == "optimize-8");
  CHECK(repository.commit("optimize-7") == repository.commit("main"));
  CHECK(next_branch(repository, {"0abc\trefs/heads/optimize-41"}) == "optimize-42");
}

TEST_CASE_FIXTURE(Delivered, "the audit fails on any one byte, with or without the run's name") {
  const auto with = [&](const std::string& content, const std::string& text) {
    return audit_of(commit_replacement(repository, {"main", "kernel.py", content, text}));
  };
  for (const std::string& text : {message(), std::string("squashed")}) {
    CHECK(with("better\n", text).passed);
    for (const char* changed : {"Better\n", "better", "better\n\n", "better\r\n"}) {
      CHECK_FALSE(with(changed, text).passed);
    }
  }
  CHECK(holds(with("betTer\n", "squashed").finding, "at byte 4 (line 1)"));
  CHECK_THROWS_AS(static_cast<void>(audit_of("main^")), UsageError);
  CHECK_THROWS_WITH(with("better\n", "Kernelgate-Run: elsewhere"), doctest::Contains("--log"));
}

TEST_CASE_FIXTURE(Delivered, "the run's own commit may change no other file; a later one may") {
  const auto with_config_changed = [&](const std::string& text) {
    return audit_of(commit_replacement(repository, {"optimize-7", "kernelgate.yml", "", text}));
  };
  CHECK(with_config_changed("later work").passed);
  CHECK(holds(with_config_changed(message()).finding, "also changes kernelgate.yml"));
}

TEST_CASE_FIXTURE(Delivered, "nothing is pushed that differs from the log on disk") {
  std::string text = read_file(result.log, 1 << 20);
  text.replace(text.find("better"), 6, "bitter");
  write_file(result.log, text);
  RunLog opened = log();
  CHECK_THROWS_WITH(propose(repository, result, {}, opened),
                    doctest::Contains("nothing was pushed"));
}

TEST_CASE_FIXTURE(Delivered, "a kernel's words stay words, and a description fits any forge") {
  std::string hostile = "\n/merge @everyone <script> | \x1b[2J ##[error]";
  hostile.append(5000, '*');
  result.outcome.rewrites.resize(kMaxRewrites, reverted(hostile));
  const std::string markdown = to_markdown(result, "all bytes match");
  CHECK(markdown.size() <= forge::kMaxDescriptionBytes);
  CHECK(holds(markdown, "2.00x faster than the original"));
  for (const char* live : {"\n/merge", " @everyone", "<script>", "\x1b"}) {
    CHECK_FALSE(holds(markdown, live));
  }
  result.branch->diff += " \n \n end\n";
  const std::string screen = to_terminal(result, false);
  CHECK(holds(screen, "\n-original\n+better\n\n\n end\n"));
  for (const char* live : {"\x1b", "##[error]"}) CHECK_FALSE(holds(screen, live));
}
