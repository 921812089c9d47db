#pragma once

#include <sys/types.h>

#include <span>
#include <vector>

#include "harness/process/descriptor.hpp"

namespace kg::harness {

/// One `sendmsg`, with a handful of descriptors at most.
ssize_t send_packet(int socket, std::span<char> bytes, const std::vector<int>& descriptors = {});
/// One `recvmsg`. Without `descriptors`, any that came are closed.
ssize_t receive_packet(int socket, std::span<char> bytes,
                       std::vector<Descriptor>* descriptors = nullptr);

/// Both ends of a local socket of this type.
std::pair<Descriptor, Descriptor> socket_pair(int type);

}  // namespace kg::harness
