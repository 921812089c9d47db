#pragma once

#include "gate/record/calls.hpp"

namespace kg::record {

inline constexpr const char* kPathOutside =
    "given a path that may lead out of the gate's copy of the repository, where a trial could "
    "overwrite your files";
inline constexpr const char* kTextNotHeld =
    "given text that is in no file added to git, and may be private";

/// Marks as `withheld` each call that has such a path, or such text, at any depth of its own
/// arguments or its constructor's. The mark names the argument, and never the text.
/// `copy` is where the calls were made, if that is a copy of one of the repository's commits.
void screen(std::vector<Call>& calls, const std::filesystem::path& root,
            const std::filesystem::path& copy = {});

}  // namespace kg::record
