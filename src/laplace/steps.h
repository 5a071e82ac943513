#pragma once

#include "graph/batch.h"
#include "replay/player.h"

namespace clm::laplace {

enum class Guards : std::uint8_t { checked, known_to_hold };

// Applies the steps of a recording in the sight of any tape or recorder. It is an error, of the
// kind "unsupported", if a guard that is checked is not shared or does not hold.
std::vector<Slices> apply_steps(const Recording& recording, const std::vector<Slices>& inputs,
                                Batch& batch, Guards guards);

// A function of arrays of fixed shapes, which is recorded once for each way through its branches.
class Program {
 public:
  using Arrays = std::vector<Array>;

  // `body` must be the same at each call.
  Arrays run(const Arrays& inputs, const std::function<Arrays(const Arrays&)>& body);

 private:
  std::vector<std::unique_ptr<replay::Player>> players_;
  bool is_recordable_ = true;
};

template <typename Position>
Array uploaded_positions(Device& device, std::size_t count, const Position& position) {
  std::vector<Index> positions(count);
  for (std::size_t i = 0; i < count; ++i) positions[i] = position(i);
  return Array::uploaded(device, positions.data(), Type::index,
                         Shape::vector(static_cast<Index>(count)));
}

}  // namespace clm::laplace
