#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/forge/api.hpp"
#include "gate/report/report.hpp"

namespace kg::forge {

/// One cell's figure, as a pull request's comment showed it.
struct PostedSpeedup {
  /// The cell's id.
  std::string cell;
  double speedup = 1;
  double low = 1;
  double high = 1;
  report::Speed verdict = report::Speed::undecided;
};

/// The report as a comment: a hidden line that names the check, a hidden line with the speedups,
/// and then the Markdown. It fits every forge's limit.
std::string comment_body(const report::Report& report, const std::string& check_name,
                         const std::string& run_url);
/// Reads the second hidden line back. What is damaged is left out.
std::vector<PostedSpeedup> speedups_in(const std::string& body);

/// The one comment that a check keeps on a pull request.
class Comment {
 public:
  /// `project` is empty for the site's own.
  Comment(Api& api, const std::string& project, std::int64_t pull, const std::string& check_name);

  /// The body of the comment by this token's account or the CI service's. Anyone can paste the
  /// hidden line, so other people's comments never count.
  [[nodiscard]] std::optional<std::string> read() const;
  /// Replaces the comment, or with `create` makes it if there is none. Whether it wrote anything.
  [[nodiscard]] bool write(const std::string& body, bool create) const;

 private:
  [[nodiscard]] std::string own_login() const;
  [[nodiscard]] std::optional<Json> find(const std::vector<std::string>& authors) const;

  Api* api_;
  std::string list_path_;
  std::string edit_path_;
  std::string marker_;
};

}  // namespace kg::forge
