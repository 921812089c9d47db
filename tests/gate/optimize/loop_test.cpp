#include <doctest/doctest.h>

#include <set>

#include "gate/support/errors.hpp"
#include "tests/gate/optimize/workshop.hpp"

using namespace kg;
using namespace kg::optimize;
using report::Speed;
using report::Status;

namespace {

report::Report failing(const std::string& check, const std::string& message) {
  report::Report report = faster(50);
  report.seed = 987654321;
  report.failures = {{.kernel = "scale",
                      .check = check,
                      .message = message,
                      .details = {"values: " + message, "earlier call: SECRET"},
                      .log_tail = "SECRET",
                      .replay = "SECRET"}};
  return report;
}

std::string decisions(const Outcome& outcome) {
  std::string letters;
  for (const Decision& decision : outcome.rewrites) letters += decision.keep ? 'K' : 'R';
  return letters;
}

Winner winner_of(const Outcome& outcome) { return outcome.winner.value_or(Winner{}); }

}  // namespace

TEST_CASE_FIXTURE(Workshop, "each rewrite meets the best so far, and the winner the original") {
  replies = {"a", "b", "c"};
  reports = {faster(2), timed(Speed::same, 1), faster(3), faster(5)};
  const Outcome outcome = search(3);
  CHECK(decisions(outcome) == "KRK");
  CHECK(gated == "original>a\na>b\na>c\noriginal>c\n");
  CHECK(winner_of(outcome).rewrite == 3);
  CHECK(winner_of(outcome).speedup.mean == doctest::Approx(5));
  CHECK(outcome.tokens == Tokens{30, 6});

  std::set<std::optional<std::uint64_t>> seeds;
  for (const run::Request& request : requests) {
    CHECK((request.offline && request.strict && request.verify && request.time &&
           request.accepts.empty()));
    seeds.insert(request.seed);
  }
  CHECK(seeds.size() == 4);
  CHECK(holds(prompts[1], "profile of a: 4.00 ms"));
  CHECK(holds(prompts[2], "no cell is faster"));
}

TEST_CASE_FIXTURE(Workshop, "the model hears the constraints and what went wrong, and no secret") {
  replies = {"a", "b", "c"};
  reports = {failing("stability", "the output overflows"),
             failing("hidden_distributions", "SECRET"), timed(Speed::same, 1)};
  const Outcome outcome = search(3);
  CHECK_FALSE(outcome.winner);
  CHECK(outcome.rewrites[0].correct == Status::fail);
  CHECK(outcome.rewrites[1].correct == Status::pass);
  CHECK(outcome.rewrites[1].anti_cheat == Status::fail);
  for (const char* told :
       {"original", "[batch, width]", "a multiple of 8", "float32", "10%", "aten::mul", "Some CPU",
        "torch 2.9", "values: the output overflows", "hidden_distributions"}) {
    CHECK_MESSAGE(holds(prompts[2], told), told);
  }
  for (const char* secret : {"SECRET", "987654321", "do-not-send"}) {
    CHECK_FALSE(holds(prompts[2], secret));
  }
}

TEST_CASE("a rewrite is kept only when clean, nowhere slower and somewhere faster") {
  const auto with = [](Speed second, const std::string& kernel) {
    report::Report report = faster(8);
    report.cells.push_back(timed(second, 2).cells[0]);
    report.cells[1].kernel = kernel;
    return report;
  };
  CHECK(decide(with(Speed::undecided, "scale"), "scale").keep);
  CHECK(decide(with(Speed::faster, "scale"), "scale").speedup.value_or(MeanSpeedup{}).mean ==
        doctest::Approx(4));
  CHECK_FALSE(decide(with(Speed::slower, "scale"), "scale").keep);
  CHECK_FALSE(decide(with(Speed::slower, "neighbour"), "scale").keep);
  CHECK_FALSE(decide(with(Speed::same, "neighbour"), "neighbour").keep);
  CHECK_FALSE(decide(timed(Speed::undecided, 1.5), "scale").keep);
  CHECK(decide(failing("peak_memory", "grew"), "scale").memory == Status::fail);
  report::Report no_verdict = faster(2);
  no_verdict.errors = {{.check = "build", .message = "the wrong code loaded"}};
  CHECK_FALSE(decide(no_verdict, "scale").keep);
}

TEST_CASE_FIXTURE(Workshop, "a reply without new code is reverted without a gate run") {
  replies = {"", "original", "a", "a"};
  reports = {timed(Speed::same, 1)};
  const Outcome outcome = search(4);
  CHECK(decisions(outcome) == "RRRR");
  CHECK(gated == "original>a\n");
  CHECK(holds(outcome.rewrites[3].reason, "repeats rewrite 3"));
}

TEST_CASE_FIXTURE(Workshop, "a winner that fails against the original yields to the one before") {
  replies = {"a", "b"};
  reports = {faster(2), faster(2), failing("peak_memory", "crept"), faster(1.9)};
  const Outcome outcome = search(2);
  CHECK(decisions(outcome) == "KR");
  CHECK(winner_of(outcome).rewrite == 1);
  CHECK(holds(outcome.rewrites[1].reason, "crept"));
}

TEST_CASE_FIXTURE(Workshop, "a lucky win that does not show again is not published") {
  replies = {"a"};
  reports = {faster(1.05), timed(Speed::same, 1)};
  CHECK_FALSE(search(1).winner);
}

TEST_CASE_FIXTURE(Workshop, "a run interrupted at every step repeats none of them") {
  const auto interrupted = [&] {
    CHECK_THROWS_AS(search(2), harness::Interrupted);
    std::ofstream(transcripts_in(log_folder(repository)).at(0).path, std::ios::app) << R"({"eve)";
  };
  for (const char* code : {"a", "b"}) {
    interrupted();
    replies = {code};
    interrupted();
    reports = {faster(2)};
  }
  interrupted();
  reports = {faster(4)};
  const Outcome outcome = search(1);
  CHECK(gated == "original>a\na>b\noriginal>b\n");
  CHECK(decisions(outcome) == "KK");
  CHECK(outcome.tokens == Tokens{20, 4});
  CHECK(holds(prompts[1], "profile of a"));
}

TEST_CASE_FIXTURE(Workshop, "a broken original or gate stops the run, and the reply is kept") {
  replies = {"a", "b"};
  reports = {{.errors = {{.check = "smoke", .message = "it raised", .side = "base"}}}};
  CHECK_THROWS_WITH(search(2), doctest::Contains("it raised"));
  reports = {{.errors = {{.message = "the disk is full"}}}};
  CHECK_THROWS_WITH(search(2), doctest::Contains("the disk is full"));
  reports = {timed(Speed::same, 1)};
  CHECK(decisions(search(1)) == "R");
  CHECK(prompts.size() == 1);
}

TEST_CASE_FIXTURE(Workshop, "only an unfinished run of the same identity resumes") {
  const auto path = log().transcript().path;
  const auto logs = log_folder(repository);
  RunIdentity other = identity();
  other.model = "another";
  CHECK(RunLog::choose(logs, identity(), true) == path);
  CHECK(RunLog::choose(logs, identity(), false) != path);
  CHECK(RunLog::choose(logs, other, true) != path);
  CHECK_THROWS_AS(RunLog(path, other), UsageError);

  RunLog held = log();
  CHECK_THROWS_WITH(RunLog(path, identity()), doctest::Contains("is writing"));
  held.add({Event::end});
  CHECK(RunLog::choose(logs, identity(), true) != path);
}

TEST_CASE_FIXTURE(Workshop, "a file that is no log is refused and left alone") {
  write("notes.txt", "my notes");
  CHECK_THROWS_AS(RunLog(folder.path() / "notes.txt", identity()), UsageError);
  CHECK(std::filesystem::file_size(folder.path() / "notes.txt") == 8);
}

TEST_CASE_FIXTURE(Workshop, "the target is one plain file, with every kernel that lives in it") {
  write("src/ops/__init__.py", "module\n");
  write("big.py", std::string(kMaxSourceBytes + 1, '#'));
  std::filesystem::create_symlink("kernel.py", folder.path() / "link.py");
  commit("kernelgate.yml", std::string(kConfig) + R"(  twin: {file: kernel.py, inputs: {x: [4]}}
  packaged: {entry: "ops:run", inputs: {x: [4]}}
)");
  const auto find = [&](const std::string& name, std::optional<std::string> file = {}) {
    return find_baseline(repository, {.file = std::move(file), .selection = {.kernels = {name}}});
  };
  CHECK(find("twin").request.selection.kernels == std::vector<std::string>{"twin", "scale"});
  CHECK(find("packaged").file == "src/ops/__init__.py");
  CHECK_THROWS_WITH(find_baseline(repository, {}), doctest::Contains("--kernel"));
  CHECK_THROWS_WITH(find("scal"), doctest::Contains("scale"));
  for (const char* file : {"kernelgate.yml", "link.py", "big.py", "src", "src/", "../x", "*.py"}) {
    CHECK_THROWS_AS(find("scale", file), UsageError);
  }
}
