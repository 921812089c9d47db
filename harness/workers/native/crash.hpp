#pragma once

#include <string>

namespace kg::harness::native {

/// From now on a crash writes its cause and a backtrace to the log, before the signal ends the
/// process. Frames in `tree` get their function and line from addr2line, if that is on PATH.
void explain_crashes(std::string tree);

}  // namespace kg::harness::native
