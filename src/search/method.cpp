#include "search/method.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/selection.h"

namespace clm::search {
namespace {

constexpr Index fewest_buckets = 1024;
constexpr Index buckets_per_match = 3;
constexpr Index spare_finalists = 2048;
constexpr Index shortest_list = 1024;
constexpr Index longest_spare_list = 32768;
constexpr Index widest_sample_step = 8;
// Past this share of the rows, scoring a list costs more than scoring every row for the batch.
constexpr Index listed_share = 8;
constexpr Index listed_share_of_tiles = 32;
constexpr Index listed_per_match = 2;

Index share_worth_listing(const Request& request) {
  return std::clamp(listed_share * request.query_count / request.tuning.least_tiled, listed_share,
                    listed_share_of_tiles);
}

Buffer allowed_stored_rows(const Job& job) {
  if (!job.index.is_edited()) return job.allowed ? job.allowed->buffer() : nullptr;
  const Placement& placement = job.index.placement();
  if (!job.allowed) return placement.is_present.buffer();
  const Selection present = Selection::listed(cast(placement.positions, Type::index), true);
  return present.read_or_zero(*job.allowed).buffer();
}

}  // namespace

Request request_for(const Job& job) {
  return {job.index,
          tuning_for(job.index.device().description(), job.index.type()),
          job.queries.buffer(),
          job.queries.rows(),
          job.k,
          allowed_stored_rows(job)};
}

// The scan shares a row between four work-items.
bool can_scan_codes(const Request& request) {
  return request.index.has_codes() && request.tuning.group_size >= 4;
}

bool is_worth_bounding(const Request& request, Index queries) {
  const VectorIndex& index = request.index;
  const auto bytes =
      static_cast<Index>(bytes_of(index.type(), index.stored_rows() * index.width()));
  return can_scan_codes(request) && bytes >= request.tuning.least_bytes / queries &&
         request.k <= index.stored_rows() / 4;
}

Method first_method(const Request& request) {
  if (2 * request.k > request.tuning.most_ranked) return Method::sorting;
  // A CPU scores a batch exactly about as fast as it could bound it.
  const bool lists =
      !request.tuning.serial_items && request.query_count >= request.tuning.least_batch &&
      is_worth_bounding(request, request.query_count) &&
      request.k * listed_per_match * share_worth_listing(request) <= request.index.stored_rows();
  return lists ? Method::listing : Method::ranking;
}

Room room_for(const Request& request, Method method) {
  const Index rows = request.index.stored_rows();
  const Index k = request.k;
  const Index list = std::clamp(rows / listed_share, shortest_list, longest_spare_list) + 4 * k;
  const Index buckets = std::max(fewest_buckets, std::min(rows, buckets_per_match * k));
  return {method == Method::listing ? std::min(rows, list) : rows,
          method == Method::sorting ? fewest_buckets : power_of_two_at_least(buckets),
          std::min({rows, 2 * k + spare_finalists, request.tuning.most_ranked})};
}

Index queries_per_pass(const Request& request, Method method, const Room& room) {
  if (method == Method::sorting) return 1;
  const Index most = std::min(
      request.tuning.pass_bytes / room.bytes(request),
      std::max(request.tuning.pass_work / (request.index.stored_rows() * request.index.width()),
               block_vectors));
  return most > block_vectors ? most / block_vectors * block_vectors : std::max(most, Index{1});
}

// About `step` times k rows beat a sample. Many more come close, the more the wider they are.
Index sample_step(const Request& request, const Room& room) {
  const Index close = std::max(Index{16}, request.index.width() / 16) * request.k;
  return std::clamp(room.slots / close, Index{1}, widest_sample_step);
}

Index longest_useful_list(const Request& request) {
  const Index most = request.index.stored_rows() / share_worth_listing(request);
  return std::max(most, shortest_list) + 4 * request.k;
}

}  // namespace clm::search
