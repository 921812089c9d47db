#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace kg::harness {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes a system call's result, and throws if that was a failure.
  Descriptor(int fd, const char* what);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_ = -1;
};

/// Throws errno as a std::system_error.
[[noreturn]] void throw_errno(const std::string& what);

/// A nameless file in memory: what a child reads, or where its output is kept.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {});
  /// One that another process made.
  explicit MemoryFile(Descriptor file) : file_(std::move(file)) {}

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] std::string read() const;
  /// As read(), and leaves it empty.
  [[nodiscard]] std::string take() const;
  /// The last few whole lines, or a sanitizer's report, whose own last lines are only a legend.
  [[nodiscard]] std::string tail() const;
  /// Drops all but the end of a log that has grown large.
  void trim() const;

 private:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string last(std::size_t bytes) const;
  void append(std::string_view text) const;

  Descriptor file_;
};

}  // namespace kg::harness
