#include "gate/git/glob.hpp"

#include <algorithm>
#include <set>

#include "gate/support/text.hpp"

namespace kg::git {
namespace {

constexpr std::size_t kMostReadings = 1024;
constexpr std::size_t kLongestPattern = 4096;

/// A pattern whose text before `done` is in fnmatch's dialect already.
struct Reading {
  std::string text;
  std::size_t done = 0;
};

/// What may stand for the `length` characters at some place of a pattern.
struct Choice {
  std::size_t length = 1;
  std::vector<std::string> finished;
  /// These may hold further choices.
  std::vector<std::string> unread;
};

/// GitLab's `{a,b}`. Without its closing brace it is plain text.
Choice braces_at(std::string_view rest) {
  std::vector<std::string> options(1);
  int depth = 0;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    const char letter = rest[at];
    if (depth == 0 && letter == '}') return {.length = at + 1, .unread = options};
    if (depth == 0 && letter == ',') {
      options.emplace_back();
      continue;
    }
    depth += (letter == '{' ? 1 : 0) - (letter == '}' ? 1 : 0);
    options.back() += letter;
    if (letter == '\\' && at + 1 < rest.size()) options.back() += rest[++at];
  }
  return {.finished = {"{"}};
}

/// On GitHub `**` crosses levels also inside a name, as in `**.py`.
Choice stars_at(std::string_view rest, bool starts_level) {
  const std::size_t length = std::min(rest.find_first_not_of('*'), rest.size());
  if (length == 1) return {.finished = {"*"}};
  if (starts_level && (length == rest.size() || rest[length] == '/')) return {length, {"**"}};
  return {length, {"*", "*/**/*"}};
}

Choice choice_at(std::string_view rest, bool starts_level) {
  if (rest.front() == '{') return braces_at(rest);
  if (rest.front() == '*') return stars_at(rest, starts_level);
  std::size_t length = rest.front() == '\\' ? 2 : 1;
  if (rest.front() == '[' && rest.find(']', 2) != std::string_view::npos) {
    length = rest.find(']', 2) + 1;
  }
  const std::string one(rest.substr(0, length));
  const std::string_view after = rest.substr(one.size());
  // On GitHub `?` makes what precedes it optional, and `+` repeats it.
  if (after.starts_with('?') && one != "/" && one != "?") {
    return {one.size() + 1, {one + "?", one, ""}};
  }
  if (after.starts_with('+') && one.starts_with('[')) return {one.size() + 1, {one + "*"}};
  return {one.size(), {one}};
}

}  // namespace

std::vector<Glob> globs_of(const std::string& pattern) {
  if (pattern.size() > kLongestPattern) return {};
  // Git takes a pattern for a plain name too.
  std::set<std::string> texts{literal_pattern(pattern)};
  std::vector<Reading> open{{pattern}};
  for (std::size_t ended = 0; !open.empty();) {
    const Reading reading = std::move(open.back());
    open.pop_back();
    const auto& [text, done] = reading;
    if (done == text.size()) {
      if (++ended > kMostReadings) return {};
      texts.insert(text);
      continue;
    }
    const Choice choice =
        choice_at(std::string_view(text).substr(done), done == 0 || text[done - 1] == '/');
    const auto with = [&](const std::string& option) {
      return std::string(reading.text).replace(reading.done, choice.length, option);
    };
    for (const std::string& option : choice.finished) {
      open.push_back({with(option), done + option.size()});
    }
    for (const std::string& option : choice.unread) open.push_back({with(option), done});
  }
  std::vector<Glob> globs;
  for (const std::string& text : texts) {
    Glob& glob = globs.emplace_back(split(text, '/'));
    std::erase(glob, ".");
  }
  return globs;
}

std::string literal_pattern(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    if (std::string_view(R"(\*?[{!)").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace kg::git
