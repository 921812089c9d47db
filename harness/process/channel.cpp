#include "harness/process/channel.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "harness/process/packets.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

constexpr std::uint32_t kLongestMessage = 256U << 20;

}  // namespace

std::pair<Channel, Descriptor> Channel::open() {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  return {Channel(std::move(ours)), std::move(theirs)};
}

bool Channel::send(const std::string& message, const std::vector<int>& descriptors) const {
  const auto length = static_cast<std::uint32_t>(message.size());
  std::string frame(sizeof length, '\0');
  std::memcpy(frame.data(), &length, sizeof length);
  frame += message;
  for (std::size_t done = 0; done < frame.size();) {
    const ssize_t sent = send_packet(socket_.get(), std::span(frame).subspan(done),
                                     done == 0 ? descriptors : std::vector<int>());
    if (sent < 0 && errno != EINTR) return false;
    throw_if_interrupted();
    if (sent > 0) done += static_cast<std::size_t>(sent);
  }
  return true;
}

bool Channel::fill(std::string& buffer, const std::function<bool()>& give_up,
                   std::vector<Descriptor>* descriptors) const {
  for (std::size_t done = 0; done < buffer.size();) {
    while (!readable_within_tick(socket_.get())) {
      if (give_up()) return false;
    }
    const ssize_t got = receive_packet(socket_.get(), std::span(buffer).subspan(done), descriptors);
    if (got <= 0) return false;
    done += static_cast<std::size_t>(got);
  }
  return true;
}

std::optional<std::string> Channel::receive(const std::function<bool()>& give_up,
                                            std::vector<Descriptor>* descriptors) const {
  std::uint32_t length = 0;
  std::string buffer(sizeof length, '\0');
  if (!fill(buffer, give_up, descriptors)) return std::nullopt;
  std::memcpy(&length, buffer.data(), sizeof length);
  if (length > kLongestMessage) return std::nullopt;
  buffer.assign(length, '\0');
  if (!fill(buffer, give_up, nullptr)) return std::nullopt;
  return buffer;
}

}  // namespace kg::harness
