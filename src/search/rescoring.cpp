// The codes say which rows could be among the best for a block of queries. Those are sent to the
// device and searched as an index of their own, so the scores come from the usual kernels.
#include "search/rescoring.h"

#include <algorithm>

#include "graph/reductions.h"
#include "graph/scans.h"
#include "graph/shorthand.h"
#include "runtime/session.h"
#include "search/merge.h"
#include "search/method.h"

namespace clm::search {
namespace {

// Each query of a block is scored against the candidates of all.
constexpr Index queries_per_block = 256;

// Matches that own their memory.
struct Found {
  Found(Index queries, Index count) : k(count), rows(queries * k), scores(queries * k) {}

  Matches matches() { return {rows.data(), scores.data()}; }

  Index k;
  std::vector<std::int32_t> rows;
  std::vector<double> scores;
};

// A logical for each stored row.
Array candidate_mask(const Request& request) {
  Device& device = request.index.device();
  const Shape shape = Shape::vector(request.index.stored_rows());
  if (!can_scan_codes(request)) {
    return request.allowed ? Array::stored(device, request.allowed, Type::logical, shape)
                           : Array::constant(1, Type::logical, shape, &device);
  }
  std::optional<Array> mask;
  // Gives the queries whose lists overflowed.
  const auto mark = [&](Method method, const Buffer& chosen, Index queries) {
    std::vector<std::int32_t> left;
    const Room room = room_for(request, method);
    const Index step = queries_per_pass(request, method, room);
    for (Index first = 0; first < queries; first += step) {
      Pass pass(request, room, chosen, first, std::min(step, queries - first));
      if (method == Method::listing) {
        pass.list_candidates(sample_step(request, room), room.slots);
      } else {
        pass.bound_every_row();
      }
      std::vector<Index> overflowed;
      const Array own = pass.candidates(overflowed);
      mask = detached(mask ? apply("|", {*mask, own}) : own);
      for (const Index query : overflowed) left.push_back(static_cast<std::int32_t>(first + query));
    }
    return left;
  };
  const Method method =
      first_method(request) == Method::listing ? Method::listing : Method::ranking;
  const std::vector<std::int32_t> left = mark(method, nullptr, request.query_count);
  if (!left.empty()) {
    mark(Method::ranking, uploaded_integers(left, device).buffer(),
         static_cast<Index>(left.size()));
  }
  return mask.value_or(Array::constant(0, Type::logical, shape, &device));
}

// Their positions from 0, in order.
std::vector<std::int32_t> candidates(const Job& job) {
  const Array mask = candidate_mask(request_for(job));
  const auto count = static_cast<Index>(reduce_all(mask, Reducer::sum).number());
  const Array stored = shifted(true_positions(mask, count), -1);
  std::vector<std::int32_t> positions(count);
  (job.index.is_edited() ? gather(job.index.placement().positions, stored)
                         : cast(stored, Type::integer))
      .download(positions.data());
  std::sort(positions.begin(), positions.end());
  return positions;
}

Found best_among(const Job& job, const std::int32_t* positions, Index count) {
  const VectorIndex& index = job.index;
  Runs runs;
  for (Index i = 0; i < count; ++i) extend(runs, {positions[i], 1});
  VectorIndex sent(index.device(), index.type(), index.width(), index.metric(), Storage::uncoded);
  sent.append(index.columns(runs));
  Found found(job.queries.rows(), std::min(job.k, count));
  find_best({{sent, job.queries, found.k, std::nullopt, found.matches()}});
  for (std::int32_t& row : found.rows) row = positions[row - 1] + 1;
  return found;
}

Found best_of_block(const Job& job) {
  const std::vector<std::int32_t> positions = candidates(job);
  const auto count = static_cast<Index>(positions.size());
  const Index queries = job.queries.rows();
  const Index step = job.index.rows_per_copy();
  Found best(queries, 0);
  for (Index first = 0; first < count; first += step) {
    session().check_interrupt();
    Found more = best_among(job, &positions[first], std::min(step, count - first));
    Found merged(queries, std::min(job.k, best.k + more.k));
    merge_matches({{best.matches(), best.k}, {more.matches(), more.k}}, queries, merged.k,
                  job.index.metric(), merged.matches());
    best = std::move(merged);
  }
  return best;
}

}  // namespace

void find_best_from_host(const Job& job) {
  const Index queries = job.queries.rows();
  for (Index first = 0; first < queries; first += queries_per_block) {
    const Index count = std::min(queries_per_block, queries - first);
    const Array block = view(job.queries, Mapping::block(first, count, queries),
                             Shape::matrix(count, job.index.width()));
    const Found found = best_of_block({job.index, block, job.k, job.allowed, {}});
    for (Index place = 0; place < found.k; ++place) {
      std::copy_n(&found.rows[place * count], count, job.out.rows + place * queries + first);
      std::copy_n(&found.scores[place * count], count, job.out.scores + place * queries + first);
    }
  }
}

}  // namespace clm::search
