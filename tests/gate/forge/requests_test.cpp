#include <doctest/doctest.h>

#include "gate/forge/publish.hpp"
#include "gate/forge/pulls.hpp"
#include "gate/support/errors.hpp"
#include "harness/process/scratch.hpp"
#include "tests/gate/forge/scripted_server.hpp"

namespace kg::forge {
namespace {

constexpr const char* kCommit = "abababababababababababababababababababab";

Site site_at(const ScriptedServer& server, Service service) {
  return {.service = service,
          .api_url = server.url(),
          .project = "team/kernels",
          .token = "token-0123456789",
          .bot_login = service == Service::github ? "github-actions[bot]" : ""};
}

Proposal proposal() { return {.branch = "optimize-1", .title = "Faster", .description = "Why"}; }

std::string comment_with_speedup(double speedup) {
  report::Report report;
  report.cells = {{.id = "a; b --> / b8", .timing = {{.speedup = speedup, .speedup_high = 9}}},
                  {.id = "untimed"}};
  return comment_body(report, "kernelgate", "");
}

TEST_CASE("a reply streams to the callback, whose exception reaches the caller") {
  ScriptedServer server({{"POST /ok", {200, "pieces"}}, {"POST /bad", {400, "why"}}});
  std::string streamed;
  http::Request request{.method = "POST", .url = server.url() + "/ok", .body = "question"};
  request.on_data = [&](std::string_view piece) { streamed += piece; };
  CHECK(http::send(request).body.empty());
  CHECK(server.body_of("POST /ok") == "question");

  request.url = server.url() + "/bad";
  CHECK(http::send(request).body == "why");
  CHECK(streamed == "pieces");

  request.url = server.url() + "/ok";
  request.on_data = [](std::string_view) { throw UsageError("stop"); };
  CHECK_THROWS_AS(http::send(request), UsageError);
  request.max_reply_bytes = 3;
  CHECK_THROWS_AS(http::send(request), http::TransportError);
}

TEST_CASE("a rate limit's wait follows the headers, else is a minute and doubles") {
  const std::map<std::string, std::string> spent{{"x-ratelimit-remaining", "0"},
                                                 {"x-ratelimit-reset", "1030"}};
  CHECK(rate_limit_wait({429, {{"retry-after", "7"}}}, 1000, 0) == 7);
  CHECK(rate_limit_wait({403, spent}, 1000, 0) == 31);
  CHECK(rate_limit_wait({403, spent}, 2000, 0) == 1);
  CHECK(rate_limit_wait({403, {}, "a secondary rate limit"}, 1000, 0) == 60);
  CHECK(rate_limit_wait({429, {{"retry-after", "soon"}}}, 1000, 1) == 120);
  CHECK_FALSE(rate_limit_wait({403, {}, "Resource not accessible"}, 1000, 0));
  CHECK_FALSE(rate_limit_wait({404, spent}, 1000, 0));
}

TEST_CASE("a pull request goes to the default branch") {
  ScriptedServer server(
      {{"GET /repos/team/kernels", {200, R"({"default_branch": "trunk"})"}},
       {"POST /repos/team/kernels/pulls", {201, R"({"number": 4, "html_url": "u"})"}}});
  CHECK(open_pull(site_at(server, Service::github), proposal()).url == "u");
  CHECK(server.body_of("POST /repos/team/kernels/pulls") ==
        R"({"base":"trunk","body":"Why","head":"optimize-1","title":"Faster"})");
}

TEST_CASE("a merge request that is open already is the result, but not a fork's namesake") {
  const std::string requests = "/projects/team%2Fkernels/merge_requests";
  ScriptedServer server(
      {{"POST " + requests, {409, R"({"message": ["exists"]})"}}, {"GET " + requests, {200, R"([
    {"iid": 3, "source_branch": "optimize-1", "target_branch": "main", "source_project_id": 2},
    {"iid": 4, "source_branch": "optimize-1", "target_branch": "main"}])"}}});
  Proposal to_main = proposal();
  to_main.target = "main";
  CHECK(open_pull(site_at(server, Service::gitlab), to_main).number == 4);
  CHECK(
      server.body_of("POST " + requests) ==
      R"({"description":"Why","source_branch":"optimize-1","target_branch":"main","title":"Faster"})");
}

TEST_CASE("a refused pull request names the permission and the setting") {
  const ScriptedServer server({{"GET /repos/team/kernels", {200, R"({"default_branch": "main"})"}},
                               {"POST /repos/team/kernels/pulls", {403, R"({"message": "no"})"}}});
  CHECK_THROWS_WITH(open_pull(site_at(server, Service::github), proposal()),
                    doctest::Contains("HTTP 403: no. The token needs `pull-requests: write`, and"));
}

TEST_CASE("a merged pull request's figures come from the gate's own comment") {
  const auto comments = [](const char* person, const char* name, const char* own) {
    const auto by = [&](const char* author, double speedup) {
      return Json::object(
          {{person, Json::object({{name, author}})}, {"body", comment_with_speedup(speedup)}});
    };
    return Json::array({by("stranger", 8), by(own, 4.25)}).dump();
  };
  const std::string commit = kCommit;
  const ScriptedServer server(
      {{"GET /user", {200, R"({"username": "project_bot", "login": "someone"})"}},
       {"GET /repos/team/kernels/commits/" + commit + "/pulls",
        {200, R"([{"number": 8, "merged_at": null}, {"number": 7, "merged_at": "2020"}])"}},
       {"GET /repos/team/kernels/issues/7/comments",
        {200, comments("user", "login", "github-actions[bot]")}},
       {"GET /projects/team%2Fkernels/repository/commits/" + commit + "/merge_requests",
        {200, R"([{"iid": 8, "state": "opened"}, {"iid": 7, "state": "merged"}])"}},
       {"GET /projects/team%2Fkernels/merge_requests/7/notes",
        {200, comments("author", "username", "project_bot")}}});
  for (const Service service : {Service::github, Service::gitlab}) {
    const MergedPull merged = merged_pull(site_at(server, service), commit).value_or(MergedPull{});
    CHECK(merged.pull.number == 7);
    REQUIRE(merged.speedups.size() == 1);
    CHECK(merged.speedups[0].cell == "a; b --> / b8");
    CHECK(merged.speedups[0].speedup == 4.25);
    CHECK(merged.speedups[0].high == 9);
  }
  CHECK_FALSE(merged_pull(site_at(server, Service::gitea), commit));
  CHECK_FALSE(merged_pull(Site{}, commit));
}

TEST_CASE("a comment holds each cell's verdict, and a figure without one is not read") {
  const report::Report report{
      .cells = {{.id = "k", .verdict = report::Speed::same, .timing = report::Timing{}}}};
  CHECK(speedups_in(comment_body(report, "gate", "")).at(0).verdict == report::Speed::same);
  CHECK(speedups_in("x\n<!-- kernelgate-speedups 1 b 2 1 3; -->").empty());
}

TEST_CASE("the link to a run on Gitea goes by the server's version") {
  const std::string status = std::string("POST /repos/team/kernels/statuses/") + kCommit;
  for (const auto& [version, page] : {std::pair{"1.25.5", "by-number"},
                                      {"1.26.0+dev-3", "by-id"},
                                      {"11.0.1+gitea-1.22.0", "by-number"}}) {
    ScriptedServer server({{"GET /version", {200, Json::object({{"version", version}}).dump()}},
                           {status, {201, "{}"}}});
    post({},
         {.kind = Event::Kind::push,
          .site = site_at(server, Service::gitea),
          .head = kCommit,
          .run_url = server.url() + "/by-number",
          .newer_run_url = server.url() + "/by-id"},
         {});
    CHECK(Json::parse(server.body_of(status)).text("/target_url").ends_with(page));
  }
}

TEST_CASE("damaged figures are left out") {
  const auto found = speedups_in(
      "x\r\n<!-- kernelgate-speedups 1 a 2 x 3 same; b 2 1 3 same; c -1 1 1 same; -->\r\n");
  REQUIRE(found.size() == 1);
  CHECK(found[0].cell == "b");
  CHECK(speedups_in("x\n<!-- kernelgate-speedups 12 b 2 1 3; -->").empty());
}

TEST_CASE("outside CI, only the two public hosts are known by the address of origin") {
  const harness::Scratch folder;
  const git::Repository repository(folder.path());
  repository.run({"init", "-q"});
  const auto site_of = [&](const char* origin, harness::Environment more = {}) {
    repository.run({"config", "remote.origin.url", origin});
    more.insert({{"GITHUB_TOKEN", "hub\n"}, {"GITLAB_TOKEN", "lab"}});
    const Site site = require_site(repository, more);
    return fmt::format("{} {} {} {}", site.api_url, site.server_url, site.project, site.token);
  };
  CHECK(site_of("git@github.com:a/b.git") == "https://api.github.com https://github.com a/b hub");
  CHECK(site_of("https://u:p@gitlab.com/a/b/c") ==
        "https://gitlab.com/api/v4 https://gitlab.com a/b/c lab");
  CHECK(site_of("ssh://git@host.invalid:22/a/b.git",
                {{"GITHUB_API_URL", "https://host.invalid/api/v1/"}}) ==
        "https://host.invalid/api/v1 https://host.invalid a/b hub");
  CHECK_THROWS_AS(site_of("https://github.com.invalid/a/b"), UsageError);
}

}  // namespace
}  // namespace kg::forge
