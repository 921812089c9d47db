#include "gate/support/secrets.hpp"

#include <algorithm>
#include <array>

#include "gate/support/text.hpp"

namespace kg {
namespace {

std::vector<std::string>& own_secrets() {
  static std::vector<std::string> secrets;
  return secrets;
}

bool could_be_secret(const std::string& value) {
  constexpr std::size_t kShortest = 8;
  constexpr std::size_t kShortestWord = 16;
  const bool word =
      lowered(value).find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string::npos;
  const bool number = value.find_first_not_of("0123456789.") == std::string::npos;
  return value.size() >= (word ? kShortestWord : kShortest) && !number && !value.starts_with('/');
}

}  // namespace

std::vector<std::string> secrets_among(const std::map<std::string, std::string>& variables) {
  constexpr std::array kEndings{"_token",   "_secret",     "_password",  "_pat",
                                "_api_key", "_secret_key", "_access_key"};
  std::vector<std::string> secrets;
  for (const auto& [name, value] : variables) {
    const std::string padded = "_" + lowered(name);
    const auto ends_it = [&](const char* ending) { return padded.ends_with(ending); };
    if (std::ranges::any_of(kEndings, ends_it) && could_be_secret(trimmed(value))) {
      secrets.push_back(trimmed(value));
    }
  }
  return secrets;
}

void set_secrets(std::vector<std::string> secrets) {
  // One may be part of another.
  std::ranges::sort(secrets, std::greater{}, &std::string::size);
  own_secrets() = std::move(secrets);
}

std::string with_hidden(const std::vector<std::string>& secrets, std::string text) {
  for (const std::string& secret : secrets) text = replaced(std::move(text), secret, "(token)");
  return text;
}

std::string with_secrets_hidden(std::string text) {
  return with_hidden(own_secrets(), std::move(text));
}

std::string inert_json(std::string json) {
  std::vector<std::string> spelled;
  for (const std::string& secret : own_secrets()) {
    spelled.push_back(replaced(replaced(secret, "\\", "\\\\"), "\"", "\\\""));
  }
  json = with_hidden(spelled, std::move(json));
  if (json.find("##") == std::string::npos) return json;
  for (const std::string opening : {"[", "vso[", "teamcity["}) {
    json = replaced(std::move(json), "##" + opening, "#\\u0023" + opening);
  }
  return json;
}

}  // namespace kg
