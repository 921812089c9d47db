#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kg::harness::native {

/// Memory that ends just before a page which cannot be read or written.
class GuardedMemory {
 public:
  /// `name` is for the message after a crash. The start is a multiple of `alignment`, which leaves
  /// up to that many bytes before the page.
  GuardedMemory(std::string name, std::size_t bytes, std::size_t alignment);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether the bytes between the end and the page have been written.
  [[nodiscard]] bool is_overrun() const;

  /// The one whose guard holds the address, or null. For a signal handler.
  static const GuardedMemory* guarding(const void* address);

 private:
  std::string name_;
  std::size_t bytes_;
  /// What can be used, in whole pages.
  std::size_t open_bytes_;
  std::byte* mapping_;
  std::byte* data_;
};

}  // namespace kg::harness::native
