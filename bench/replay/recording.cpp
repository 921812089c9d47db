#include "bench/replay/recording.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace kg::bench {
namespace {

Recording read_recording(const std::filesystem::path& path) {
  Recording recording{.name = path.stem()};
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  int last_pair = -1;
  int last_round = -1;
  while (std::getline(file, line)) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream fields(line);
    int pair = 0;
    int round = 0;
    std::string first;
    double base_ns = 0;
    double head_ns = 0;
    if (!(fields >> pair >> round >> first >> base_ns >> head_ns) || pair < 0) {
      throw std::runtime_error(path.string() + ": a row is not pair,round,first,base_ns,head_ns");
    }
    if (pair != last_pair) recording.pairs.emplace_back();
    std::vector<stats::Round>& rounds = recording.pairs.back().rounds;
    if (pair != last_pair || round != last_round) rounds.emplace_back();
    rounds.back().base_ns.push_back(base_ns);
    rounds.back().head_ns.push_back(head_ns);
    last_pair = pair;
    last_round = round;
  }
  if (recording.pairs.empty()) throw std::runtime_error(path.string() + " holds no pairs");
  return recording;
}

}  // namespace

std::vector<Recording> read_recordings(const std::filesystem::path& folder) {
  std::vector<Recording> recordings;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".csv") recordings.push_back(read_recording(entry.path()));
  }
  if (recordings.empty()) throw std::runtime_error(folder.string() + " holds no .csv recordings");
  std::ranges::sort(recordings, {}, &Recording::name);
  return recordings;
}

Playback::Playback(const Recording& recording, const Effect& effect, std::mt19937_64& random)
    : recording_(&recording),
      effect_(effect),
      random_(&random),
      position_(random() % recording.pairs.size()),
      calls_(static_cast<int>(random() % static_cast<unsigned>(effect.period))) {}

const stats::Pair& Playback::next(int generation) {
  pair_ = recording_->pairs[position_++ % recording_->pairs.size()];
  pair_.generation = generation;
  const bool swap = (*random_)() % 2 == 1;
  const double factor = effect_.every_call * (generation == 0 ? effect_.first_generation : 1);
  for (stats::Round& round : pair_.rounds) {
    if (swap) round.base_ns.swap(round.head_ns);
    for (std::size_t i = 0; i < round.head_ns.size(); ++i) {
      const bool slow = ++calls_ % effect_.period == 0;
      round.base_ns[i] *= slow ? effect_.slow_call_of_base : 1;
      round.head_ns[i] *= factor * (slow ? effect_.slow_call : 1);
    }
  }
  return pair_;
}

}  // namespace kg::bench
