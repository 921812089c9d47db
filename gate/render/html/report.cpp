#include <algorithm>

#include "gate/render/cost.hpp"
#include "gate/render/coverage.hpp"
#include "gate/render/html.hpp"
#include "gate/render/html/assets.hpp"
#include "gate/render/html/page.hpp"
#include "gate/render/html/sections.hpp"
#include "gate/render/wording.hpp"
#include "gate/report/names.hpp"

namespace kg::render {
namespace {

using report::Report;

Html list_of(const std::vector<std::string>& lines) {
  Html items;
  for (const std::string& line : lines) items += markup("<li>{}</li>", prose(line));
  return markup_if_any("<ul>{}</ul>", items);
}

Html lines_of(const std::string& text) {
  Html lines;
  for (const std::string& line : plain_lines(text)) lines += markup("{}\n", line);
  return lines;
}

Html prose_lines(const std::string& text) {
  Html lines;
  for (const std::string& line : plain_lines(text)) lines += markup("{}\n", prose(line));
  return lines;
}

Html fact(const char* name, const std::string& value) {
  return markup_if_any("<div><dt>{1}</dt><dd>{0}</dd></div>", value, name);
}

Html verdict_card(const Report& report) {
  Html facts = fact("base", revision_name(report.base));
  facts += fact("head", revision_name(report.head));
  facts += fact("machine", machine_line(report.machine));
  facts += fact("run", joined({report.started_at, wall_time(report.seconds)}, ", "));

  return markup(R"(<section class="card verdict {}"><span class="badge">{}</span><h1>{}</h1>)"
                "<dl>{}</dl>{}</section>\n",
                name_of(verdict_of(report)), verdict_word(report), prose(closing_sentence(report)),
                facts, markup_if_any(R"(<p class="small">{}</p>)", accepts_line(report)));
}

Html callout(const char* tone, const char* word, const std::string& title, const Html& body) {
  return markup(R"(<section class="card callout {}"><h2><span class="badge">{}</span> {}</h2>{})"
                "</section>\n",
                tone, word, prose(title), body);
}

Html finding_body(const report::Finding& finding, bool hint) {
  Html body = markup(R"(<p class="message">{}</p>)", prose_lines(finding.message));
  body += list_of(finding.details);
  body += markup_if_any("<pre>{}</pre>", lines_of(finding.log_tail));
  body += markup_if_any(R"(<p class="muted small">Replay</p><pre class="command">{}</pre>)",
                        finding.replay);
  if (hint) {
    body += markup(R"(<p class="muted small">{} <code class="command">{}</code></p>)",
                   accept_lead_in(finding), accept_option(finding));
  }
  return body;
}

Html findings(const Report& report) {
  Html cards;
  for (const report::Finding& failure : report.failures) {
    cards += callout("fail", "failed", finding_title(failure), finding_body(failure, true));
  }
  for (const report::Finding& error : report.errors) {
    cards += callout("error", "error", finding_title(error),
                     finding_body(error, can_accept_error(error)));
  }
  for (const report::Finding& accepted : report.accepted) {
    cards += callout("caution", "accepted", finding_title(accepted), finding_body(accepted, false));
  }
  return cards;
}

Html caveats(const Report& report) {
  Html cards;
  Html missed;
  for (const std::string& place : never_ran(report, std::string::npos)) {
    missed += markup("<li><code>{}</code></li>", place);
  }
  if (!missed.text.empty()) {
    cards += callout("caution", "coverage", kNeverRanTitle,
                     markup("<p>{}</p><ul>{}</ul>", kNeverRanMeaning, missed));
  }
  for (const report::Warning& warning : report.warnings) {
    Html body = markup_if_any(R"(<p><span class="muted">Likely cause:</span> {}</p>)",
                              prose(warning.cause));
    body += markup_if_any(R"(<p><span class="muted">Remedy:</span> {}</p>)", prose(warning.remedy));
    cards += callout("caution", "warning", warning.observation, body);
  }
  if (!report.config_differences.empty()) {
    cards += callout("caution", "config", "Head changes the config",
                     markup("<p>Base's was used; these apply once the change is merged.</p>{}",
                            list_of(report.config_differences)));
  }
  return cards;
}

Html check_table(const report::Kernel& kernel) {
  Html rows;
  for (const report::CheckResult& result : kernel.checks) {
    rows += markup(R"(<li class="{0}"><span class="badge">{0}</span><code>{1}</code>)"
                   "<span class=\"muted\">{2}</span></li>\n",
                   name_of(result.status), result.check, prose(check_summary(result)));
  }
  Html section = markup_if_any(R"(<h3>Checks</h3><ul class="checks">{}</ul>)", rows);
  section += markup_if_any(R"(<p class="small">{}</p>)", reference_note(kernel));
  return section;
}

Html provenance(const char* name, const report::Provenance& side) {
  Html files;
  for (const report::LoadedFile& file : side.files) {
    files += markup("{}  {}\n", short_commit(file.hash), file.path);
  }
  Html body =
      markup_if_any("<p>{}</p>", joined({software_line(side), joined(side.flags, ", ")}, ", "));
  body += markup_if_any("<pre>{}</pre>", files);
  return markup_if_any("<div><b>{1}</b>{0}</div>", body, name);
}

Html kernel_card(const report::Index& index, const report::Kernel& kernel) {
  const Cells cells = cells_of(index, kernel.name);
  Html body = markup_if_any(R"(<p class="muted">{}</p>)", presence_note(kernel));
  body += list_of(kernel.notes);
  body += speed_section(index, cells);
  body += markup_if_any(R"(<p class="muted small">{}</p>)", process_note(cells));
  body += markup_if_any("<h3>Cost</h3><p>{}</p>", cost_line(index, kernel));
  body += profile_section(cells);
  body += check_table(kernel);
  body += memory_section(cells);
  Html sides = provenance("base", kernel.base);
  sides += provenance("head", kernel.head);
  body += markup_if_any(R"(<details class="ran small"><summary>What ran</summary>)"
                        R"(<div class="columns">{}</div></details>)",
                        sides);
  return markup(
      "<section class=\"card\"><h2>{} <code class=\"muted\">{}</code></h2>\n{}</section>\n",
      kernel.name, kernel.file, body);
}

/// Kernels that failed come first, and those that were not run last.
std::vector<report::Kernel> in_order_of_interest(const report::Index& index) {
  std::vector<report::Kernel> kernels = kernels_of(index.report);
  std::ranges::stable_sort(kernels, {}, [&](const report::Kernel& kernel) {
    return std::pair(!index.failed.contains(kernel.name),
                     kernel.presence == report::Presence::untouched);
  });
  return kernels;
}

}  // namespace

std::string html(const Report& report) {
  const report::Index index(report);
  Html body = verdict_card(report);
  body += findings(report);
  body += caveats(report);
  Html folded;
  for (const report::Kernel& kernel : in_order_of_interest(index))
    (is_skipped(index, kernel) ? folded : body) += kernel_card(index, kernel);
  const Html unchanged = prose(unchanged_line(report));
  body += folded.text.empty()
              ? markup_if_any(R"(<p class="muted">{}</p>)", unchanged)
              : markup(R"(<details><summary class="muted">{}</summary>{}</details>)", unchanged,
                       folded);
  body += calculators(index);
  body +=
      markup(R"(<p class="muted small">kernelgate {}, seed {}</p>)", report.version, report.seed);
  return page(fmt::format("{}: {} · kernelgate", verdict_word(report), revision_name(report.head)),
              body, assets::report_css, assets::report_js);
}

}  // namespace kg::render
