#pragma once

#include <map>
#include <string>
#include <vector>

/// A kernel or a server can repeat a token, and reports are uploaded where a CI service masks
/// nothing. So plain_text() and inert_json(), through which all output goes, hide them.
namespace kg {

/// The values of the variables that are named as tokens, passwords and keys. A stand-in such as
/// `none` is left out: hiding it would garble ordinary words.
std::vector<std::string> secrets_among(const std::map<std::string, std::string>& variables);

/// Sets the program's secrets. It is called once, before any output.
void set_secrets(std::vector<std::string> secrets);

/// `text` with `(token)` in place of each of the program's secrets, or of these.
std::string with_secrets_hidden(std::string text);
std::string with_hidden(const std::vector<std::string>& secrets, std::string text);

/// The same JSON without the program's secrets, spelled so that a CI runner finds no command in it.
std::string inert_json(std::string json);

}  // namespace kg
