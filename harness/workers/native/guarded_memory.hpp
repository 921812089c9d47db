#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kg::harness::native {

/// Memory between two pages which cannot be read or written. It touches one of them, and a write to
/// the slack before the other shows afterwards.
class GuardedMemory {
 public:
  enum class Touches { at_end, at_start };

  /// `name` is for messages. The start is a multiple of `alignment`, which leaves up to that many
  /// bytes after the end. `place` is the tensor's among those of its call.
  GuardedMemory(std::string name, std::size_t bytes, std::size_t alignment, Touches touches,
                std::size_t place);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Throws Error if the slack has been written.
  void require_clean_slack() const;

  /// The one whose guards hold the address, or null. For a signal handler.
  static const GuardedMemory* guarding(const void* address);

 private:
  [[nodiscard]] bool is_filler(const std::byte* from, const std::byte* to) const;

  std::string name_;
  std::size_t bytes_;
  /// What can be used, in whole pages.
  std::size_t open_bytes_;
  std::byte* open_;
  std::byte* data_;
  std::uint16_t filler_;
};

}  // namespace kg::harness::native
