#include "harness/process/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace kg::harness {
namespace {

/// Shorter values, such as `true`, stand in too many innocent variables.
constexpr std::size_t kShortestSecret = 8;

std::string upper(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  return text;
}

bool names_a_secret(const std::string& name) {
  constexpr std::array kWords{"TOKEN_", "_TOKENS_",   "SECRET", "PASSWORD", "PASSWD", "_PASS_",
                              "KEY_",   "CREDENTIAL", "_AUTH_", "_JWT_",    "_PAT_",  "COOKIE"};
  const std::string padded = "_" + upper(name) + "_";
  return std::ranges::any_of(kWords,
                             [&](const char* word) { return padded.find(word) != padded.npos; });
}

bool belongs_to_the_service(const std::string& name) {
  constexpr std::array kPrefixes{"GITHUB_",  "GITEA_",     "FORGEJO_", "GITLAB_",
                                 "ACTIONS_", "INPUT_",     "CI_",      "GIT_",
                                 "SSH_",     "ANTHROPIC_", "OPENAI_"};
  return !name.starts_with("GIT_SSL_") && std::ranges::any_of(kPrefixes, [&](const char* prefix) {
    return name.starts_with(prefix);
  });
}

bool holds_a_login(std::string_view value) {
  for (std::size_t at = value.find("://"); at != value.npos; at = value.find("://", at + 1)) {
    const std::string_view rest = value.substr(at + 3);
    if (rest.substr(0, rest.find_first_of("/ ")).find('@') != rest.npos) return true;
  }
  return false;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != text.npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Environment without_secrets(const Environment& environment) {
  std::vector<std::string> secrets;
  for (const auto& [name, value] : environment) {
    if (names_a_secret(name) && value.size() >= kShortestSecret && value[0] != '/') {
      secrets.push_back(value);
    }
  }
  Environment kept = environment;
  std::erase_if(kept, [&](const auto& entry) {
    const std::string& value = entry.second;
    const auto copied = [&](const std::string& secret) { return value.find(secret) != value.npos; };
    return names_a_secret(entry.first) || belongs_to_the_service(entry.first) ||
           holds_a_login(value) || (entry.first != "PATH" && std::ranges::any_of(secrets, copied));
  });
  return kept;
}

}  // namespace kg::harness
