#include "gate/render/markdown.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <fmt/format.h>
#include <ctime>
#include "gate/render/html.hpp"
#include "gate/render/junit.hpp"
#include "gate/render/markdown_text.hpp"
#include "gate/render/terminal.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Mostly characters that mean something to a forge.
std::string markup() {
  static const std::string letters = "`*_[]()<>&@#!~:/\\|$-\n\r a1\xF0\x9F";
  return *rc::gen::container<std::string>(rc::gen::elementOf(letters));
}

report::Report full_of(const std::string& text, std::size_t count) {
  report::Report report{.version = text, .base = {text, text}, .head = {text, text}};
  report.machine.cpu = text;
  report.kernels.assign(count, {.name = text, .checks = {{.check = text}}, .notes = {text}});
  report.cells.assign(count,
                      {.id = text, .kernel = text, .runtime = text, .timing = report::Timing{}});
  report.failures.assign(count, {text, text, text, text, text, {text}, text, text, text});
  report.errors = report.accepted = report.failures;
  return report;
}

TEST_CASE("ordinary prose and names stay as they are") {
  const std::string prose = "peak_memory: 2.5% more (b8), at 1e-05 / 3.";
  CHECK(markdown_text(prose) == prose);
  CHECK(markdown_code("aten::bmm") == "`aten::bmm`");
  CHECK(markdown_code("a|`b`") == R"(<code>a\|\`b\`</code>)");
}

TEST_CASE("escaped text is one line with no live markup") {
  CHECK(rc::check([] {
    const std::string escaped = markdown_text(markup());
    RC_ASSERT(escaped.find_first_of("\r\n<>") == std::string::npos);
    RC_ASSERT(!escaped.starts_with('/'));
    RC_ASSERT(occurrences(escaped, "@a") + occurrences(escaped, "#1") == 0U);
    for (std::size_t at = 0; at < escaped.size(); at += escaped[at] == '\\' ? 2 : 1) {
      RC_ASSERT(std::string_view("`*[]|$~").find(escaped[at]) == std::string_view::npos);
    }
  }));
}

TEST_CASE("what a sentence has between backticks is set as code, and stays inert") {
  CHECK(markdown_prose("set `noise_band`, not `x[0]`") ==
        R"(set `noise_band`, not <code>x\[0\]</code>)");
  CHECK(markdown_prose("a ` and ``b``") == R"(a \` and \`\`b\`\`)");
  CHECK(rc::check([] {
    const std::string prose = markdown_prose(markup());
    const std::string bare = replaced(replaced(prose, "<code>", " "), "</code>", " ");
    RC_ASSERT(bare.find_first_of("\r\n<>") == std::string::npos && !bare.starts_with('/'));
    RC_ASSERT(occurrences(bare, "@a") + occurrences(bare, "#1") == 0U);
  }));
}

TEST_CASE("of a whole package, only the files that differ are named") {
  report::Kernel kernel{.name = "k"};
  for (int i = 0; i < 600; ++i) kernel.base.files.push_back({fmt::format("pkg/m{}.py", i), "aa"});
  kernel.head.files = kernel.base.files;
  kernel.head.files[7].hash = "bb";
  kernel.head.files.push_back({"pkg/new.py", "cc"});
  const std::string page = markdown({.kernels = {kernel}});
  CHECK(occurrences(page, "`pkg/m7.py` (`aa` → `bb`), `pkg/new.py` (head only), 599 files") == 1);
  CHECK(page.size() < 1000);
}

TEST_CASE("the comment suggests a label for each kernel and check that failed, and no wider one") {
  const std::string page =
      markdown({.failures = {{"norm", "speed"}, {"norm", "speed"}, {"rope", "smoke"}}});
  CHECK(occurrences(page, "`kernelgate:accept:norm:speed`, `kernelgate:accept:rope:smoke`, or") ==
        1);
  CHECK(occurrences(page, "`kernelgate:accept`") == 0);
}

TEST_CASE("ten times the kernels take far less than a hundred times as long, in every format") {
  const auto cpu_time = [](int kernels) {
    report::Report report;
    for (int i = 0; i < kernels; ++i) {
      const std::string name = fmt::format("k{}", i);
      report.failures.push_back({name, "speed"});
      report.cells.push_back({.id = name,
                              .kernel = name,
                              .verdict = report::Speed::undecided,
                              .timing = report::Timing{.seconds_to_settle = 1}});
    }
    const std::clock_t start = std::clock();
    for (const std::string& text :
         {markdown(report), html(report), junit(report), terminal(report, false)}) {
      REQUIRE(occurrences(text, report.cells.back().id) > 0);
    }
    return std::clock() - start;
  };
  CHECK(cpu_time(3000) < 25 * cpu_time(300));
}

TEST_CASE("no line closes its block or starts a quick action") {
  CHECK(rc::check([] {
    std::string block = markdown_block({"```" + markup(), markup(), "  /" + markup()});
    std::erase(block, ' ');
    RC_ASSERT(occurrences(block, "\n`") == 1U);
    RC_ASSERT(occurrences(block, "\n/") == 0U);
  }));
}

TEST_CASE("any limit is kept, with the verdict first and every fold and fence closed") {
  const report::Report report = full_of(std::string(700, '&'), 30);
  for (const std::size_t limit : {kSmallestMarkdown, std::size_t{30'000}, std::size_t{200'000}}) {
    const std::string page = markdown(report, {.max_bytes = limit});
    CHECK(page.size() <= limit);
    CHECK(page.starts_with("### ❌ kernelgate: FAIL\n"));
    CHECK(occurrences(page, "Shortened to fit") == 1);
    CHECK(occurrences(page, "<details>") == occurrences(page, "</details>"));
    CHECK(occurrences(page, "\n```") % 2 == 0);
  }
  CHECK(occurrences(markdown(full_of("a", 30)), "Shortened") == 0);
}

TEST_CASE("an accepted failure stays on the page, with where the accept came from") {
  report::Report report{.accepted = {{"attention", "speed", "head is slower"}},
                        .accepts = {"attention:speed"},
                        .accepts_source = "the label"};
  const std::string page = markdown(report);
  CHECK(occurrences(page, "PASS") == 1);
  CHECK(occurrences(page, "head is slower") == 1);
  CHECK(occurrences(page, "the label") == 1);
  CHECK(occurrences(page, "What to do next") == 0);
}

TEST_CASE("a run's address that could end its link is left out") {
  CHECK(occurrences(markdown({}, {.run_url = "https://host.invalid/1"}), "(https://") == 1);
  CHECK(occurrences(markdown({}, {.run_url = "https://host.invalid/) @all"}), "https://") == 0);
}

}  // namespace
}  // namespace kg::render
