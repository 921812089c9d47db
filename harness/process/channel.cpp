#include "harness/process/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kMostDescriptors = 4;
constexpr std::uint32_t kLongestMessage = 256U << 20;

struct Envelope {
  Envelope(char* data, std::size_t size) : part{data, size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
  }
  void with_room_for(std::size_t descriptors) {
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(descriptors * sizeof(int));
  }

  iovec part;
  msghdr header{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> control{};
};

}  // namespace

std::pair<Channel, Descriptor> Channel::open() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("socketpair");
  }
  return {Channel(Descriptor(ends[0], "socketpair")), Descriptor(ends[1], "socketpair")};
}

bool Channel::send(const std::string& message, const std::vector<int>& descriptors) const {
  const auto length = static_cast<std::uint32_t>(message.size());
  std::string frame(sizeof length, '\0');
  std::memcpy(frame.data(), &length, sizeof length);
  frame += message;
  for (std::size_t done = 0; done < frame.size();) {
    Envelope envelope(&frame[done], frame.size() - done);
    if (done == 0 && !descriptors.empty()) {
      envelope.with_room_for(descriptors.size());
      cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
      *rights = {CMSG_LEN(descriptors.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size() * sizeof(int));
    }
    const ssize_t sent = sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL);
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
    Envelope envelope(&buffer[done], buffer.size() - done);
    if (descriptors != nullptr) envelope.with_room_for(kMostDescriptors);
    const ssize_t got = recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC);
    if (got <= 0) return false;
    done += static_cast<std::size_t>(got);
    const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    for (std::size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len;
         at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
      descriptors->emplace_back(fd, "recvmsg");
    }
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
