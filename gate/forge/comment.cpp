#include "gate/forge/comment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "gate/render/markdown.hpp"
#include "gate/report/names.hpp"
#include "gate/support/text.hpp"

namespace kg::forge {
namespace {

constexpr std::string_view kSpeedupsStart = "<!-- kernelgate-speedups 1";
/// GitHub's limit, in its strictest reading; the other forges allow more.
constexpr std::size_t kMaxCommentBytes = 65'535;
constexpr std::size_t kMaxSpeedupsBytes = 20'000;

/// Percent-encoding leaves nothing that could close the HTML comment or mention anyone.
std::string marker_of(const std::string& check_name) {
  return fmt::format("<!-- kernelgate {} -->", http::encoded(check_name));
}

std::string speedups_line(const report::Report& report) {
  std::string line(kSpeedupsStart);
  for (const report::Cell& cell : report.cells) {
    if (!cell.timing) continue;
    const std::string entry =
        fmt::format(" {} {:.5g} {:.5g} {:.5g} {};", http::encoded(cell.id), cell.timing->speedup,
                    cell.timing->speedup_low, cell.timing->speedup_high, name_of(cell.verdict));
    if (line.size() + entry.size() <= kMaxSpeedupsBytes) line += entry;
  }
  return line + " -->";
}

}  // namespace

std::string comment_body(const report::Report& report, const std::string& check_name,
                         const std::string& run_url) {
  const std::string hidden =
      fmt::format("{}\n{}\n\n", marker_of(check_name), speedups_line(report));
  return hidden + render::markdown(report, {.max_bytes = kMaxCommentBytes - hidden.size(),
                                            .name = check_name,
                                            .run_url = run_url});
}

std::vector<PostedSpeedup> speedups_in(const std::string& body) {
  const std::vector<std::string> lines = split(body, '\n');
  std::vector<PostedSpeedup> found;
  if (lines.size() < 2 || !lines[1].starts_with(std::string(kSpeedupsStart) + " ")) return found;
  for (const std::string& entry : split(lines[1].substr(kSpeedupsStart.size()), ';')) {
    PostedSpeedup posted;
    std::istringstream words(entry);
    std::string verdict;
    words >> posted.cell >> posted.speedup >> posted.low >> posted.high >> verdict;
    const auto names = names_of(report::Speed{});
    const auto* name = std::ranges::find(names, verdict);
    if (name == names.end() || !(posted.speedup > 0)) continue;
    posted.cell = http::decoded(posted.cell);
    posted.verdict = static_cast<report::Speed>(name - names.begin());
    found.push_back(std::move(posted));
  }
  return found;
}

Comment::Comment(Api& api, const std::string& project, std::int64_t pull,
                 const std::string& check_name)
    : api_(&api), marker_(marker_of(check_name)) {
  const std::string root = api.project_path(project);
  if (api.gitlab()) {
    list_path_ = edit_path_ = fmt::format("{}/merge_requests/{}/notes", root, pull);
  } else {
    list_path_ = fmt::format("{}/issues/{}/comments", root, pull);
    edit_path_ = root + "/issues/comments";
  }
}

std::string Comment::own_login() const {
  try {
    return api_->get("/user").text(api_->gitlab() ? "/username" : "/login");
  } catch (const ApiError& error) {
    // A CI job's own token is no user, and may not ask.
    if (!error.denied || api_->site().bot_login.empty()) throw;
    return api_->site().bot_login;
  }
}

std::optional<Json> Comment::find(const std::vector<std::string>& authors) const {
  return api_->find(list_path_, [&](const Json& comment) {
    const std::string author = comment.text(api_->gitlab() ? "/author/username" : "/user/login");
    return comment.text("/body").starts_with(marker_) && !author.empty() &&
           std::ranges::count(authors, author) > 0;
  });
}

std::optional<std::string> Comment::read() const {
  const auto found = find({own_login(), api_->site().bot_login});
  return found ? std::optional(found->text("/body")) : std::nullopt;
}

bool Comment::write(const std::string& body, bool create) const {
  const Json fields = Json::object({{"body", body}});
  const std::vector<std::string> authors{own_login()};
  if (const auto earlier = find(authors)) {
    try {
      api_->update(fmt::format("{}/{}", edit_path_, earlier->number("/id")), fields);
      return true;
    } catch (const ApiError& error) {
      const bool deleted_meanwhile = error.status == 404;
      if (!deleted_meanwhile) throw;
    }
  }
  if (create) api_->create(list_path_, fields, [&] { return find(authors); });
  return create;
}

}  // namespace kg::forge
