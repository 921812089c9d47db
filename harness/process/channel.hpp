#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/process/descriptor.hpp"

namespace kg::harness {

/// Messages over a socket, each after its length in four bytes. Descriptors ride with the length.
class Channel {
 public:
  /// Our end, and the descriptor of the other.
  static std::pair<Channel, Descriptor> open();
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// False if the other end has closed.
  [[nodiscard]] bool send(const std::string& message,
                          const std::vector<int>& descriptors = {}) const;
  /// Nothing if the other end has closed, or once `give_up`, asked on each tick, says so.
  [[nodiscard]] std::optional<std::string> receive(
      const std::function<bool()>& give_up, std::vector<Descriptor>* descriptors = nullptr) const;

 private:
  bool fill(std::string& buffer, const std::function<bool()>& give_up,
            std::vector<Descriptor>* descriptors) const;

  Descriptor socket_;
};

}  // namespace kg::harness
