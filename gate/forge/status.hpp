#pragma once

#include <string>

#include "gate/forge/api.hpp"
#include "gate/forge/event.hpp"
#include "gate/report/report.hpp"

/// The pass or fail mark on the event's commit. No verdict counts as a failure, since a neutral
/// mark would satisfy a required check. Both throw ApiError.
namespace kg::forge {

/// GitHub alone has these, and only for an app's token.
void post_check_run(Api& api, const Event& event, const std::string& name,
                    const report::Report& report);

/// Gives the name that the status got: GitLab refuses the name of one of the pipeline's own jobs.
std::string post_status(Api& api, const Event& event, const std::string& name,
                        const report::Report& report);

}  // namespace kg::forge
