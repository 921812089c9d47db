#include "harness/process/packets.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <stdexcept>

namespace kg::harness {
namespace {

constexpr std::size_t kMostDescriptors = 8;

struct Envelope {
  explicit Envelope(std::span<char> bytes) : part{bytes.data(), bytes.size()} {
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

ssize_t send_packet(int socket, std::span<char> bytes, const std::vector<int>& descriptors) {
  if (descriptors.size() > kMostDescriptors) throw std::length_error("too many descriptors");
  Envelope envelope(bytes);
  if (!descriptors.empty()) {
    envelope.with_room_for(descriptors.size());
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(descriptors.size() * sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size() * sizeof(int));
  }
  return sendmsg(socket, &envelope.header, MSG_NOSIGNAL);
}

ssize_t receive_packet(int socket, std::span<char> bytes, std::vector<Descriptor>* descriptors) {
  Envelope envelope(bytes);
  if (descriptors != nullptr) envelope.with_room_for(kMostDescriptors);
  const ssize_t got = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
  if (got <= 0 || descriptors == nullptr) return got;
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  for (std::size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len;
       at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
    descriptors->emplace_back(fd, "recvmsg");
  }
  return got;
}

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("socketpair");
  return {Descriptor(ends[0], "socketpair"), Descriptor(ends[1], "socketpair")};
}

}  // namespace kg::harness
