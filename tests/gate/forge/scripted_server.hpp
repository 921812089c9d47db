#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "harness/process/descriptor.hpp"

namespace kg::forge {

/// A loopback server with one reply for each `METHOD /path`, and 404 for the rest.
class ScriptedServer {
 public:
  struct Reply {
    int status = 200;
    std::string body;
  };

  explicit ScriptedServer(std::map<std::string, Reply> replies) : replies_(std::move(replies)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 4) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0) {
      harness::throw_errno("listen");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this] {
      for (int fd = 0; (fd = accept(listener_.get(), nullptr, nullptr)) >= 0;) {
        serve(harness::Descriptor(fd, "accept"));
      }
    });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer() { shutdown(listener_.get(), SHUT_RDWR); }

  [[nodiscard]] const std::string& url() const { return url_; }
  /// Of the last such request.
  std::string body_of(const std::string& request) {
    const std::scoped_lock lock(mutex_);
    return bodies_[request];
  }

 private:
  static bool is_whole(const std::string& request) {
    constexpr std::string_view kLength = "Content-Length: ";
    const std::size_t head = request.find("\r\n\r\n");
    const std::size_t field = request.find(kLength);
    if (head == std::string::npos || field > head) return head != std::string::npos;
    return request.size() >= head + 4 + std::stoul(request.substr(field + kLength.size()));
  }

  void serve(const harness::Descriptor& connection) {
    std::string request;
    for (std::array<char, 4096> buffer{}; !is_whole(request);) {
      const ssize_t count = read(connection.get(), buffer.data(), buffer.size());
      if (count <= 0) return;
      request.append(buffer.data(), static_cast<std::size_t>(count));
    }
    const std::string key = request.substr(0, request.find_first_of("? ", request.find('/')));
    const std::scoped_lock lock(mutex_);
    bodies_[key] = request.substr(request.find("\r\n\r\n") + 4);
    const Reply reply = replies_.contains(key) ? replies_.at(key) : Reply{404, "{}"};
    const std::string text = fmt::format("HTTP/1.1 {} -\r\nContent-Length: {}\r\n\r\n{}",
                                         reply.status, reply.body.size(), reply.body);
    send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  std::map<std::string, Reply> replies_;
  harness::Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"};
  std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::string> bodies_;
  std::jthread thread_;
};

}  // namespace kg::forge
