#pragma once

#include <stdexcept>
#include <string>

namespace kg::harness::native {

/// An error with the name by which the gate knows its kind.
class Error : public std::runtime_error {
 public:
  Error(const char* name, const std::string& message) : std::runtime_error(message), name_(name) {}
  [[nodiscard]] const char* name() const { return name_; }

 private:
  const char* name_;
};

}  // namespace kg::harness::native
