#pragma once

#include "harness/model/lines.hpp"
#include "harness/targets/suite/driver.hpp"

namespace kg::harness {

/// The changed lines that each of these tests runs, in one more pytest, which is neither timed nor
/// judged. None is started if the survey loaded no changed file. Throws Fault.
std::map<std::string, Lines> retrace_tests(Driver& driver, const Survey& survey,
                                           const std::set<std::string>& names, const Watch& watch,
                                           bool offline);

}  // namespace kg::harness
