// A search bounds every score from the 8-bit codes, finds a cutoff that the lower bounds of k rows
// reach, and scores exactly the rows whose upper bounds reach it too. A second cutoff, on the exact
// scores, leaves few enough finalists to rank. If the bounds rule out nothing, that is a plain
// scan.
//
// Lists have fixed capacities, so that a pass needs no answer from the device until its last. The
// queries that overflow one go on to the next, more patient, method.
#include "search/search.h"

#include <algorithm>

#include "runtime/session.h"
#include "runtime/transfer.h"
#include "search/pass.h"

namespace clm::search {
namespace {

enum class Method {
  listing,  // A batch scans the codes together, and keeps only a list of rows for each query.
  ranking,  // Each query has a slot for every row.
  sorting   // The same, for one query with any k and any number of ties.
};

constexpr Index fewest_buckets = 1024;
constexpr Index buckets_per_match = 3;
constexpr Index spare_finalists = 2048;
constexpr Index largest_direct_k = 32;
constexpr Index shortest_list = 1024;
constexpr Index longest_spare_list = 32768;
constexpr Index widest_sample_step = 8;
// Past this share of the rows, scoring a list costs more than scoring every row for the batch.
constexpr Index listed_share = 8;
constexpr Index least_rows_per_listed_match = 16;
// Up to here, a second wait for the device costs more than a copy on the host.
constexpr Index longest_copied_answer = 16384;

// Some of the queries, from 0; or all of them.
struct Pending {
  Index count;
  std::vector<std::int32_t> chosen;

  [[nodiscard]] Index operator[](Index i) const { return chosen.empty() ? i : chosen[i]; }
};

// The scan shares a row between four work-items.
bool can_scan_codes(const Request& request) {
  return request.index.has_codes() && request.tuning.group_size >= 4;
}

bool is_worth_bounding(const Request& request, Index queries) {
  const VectorIndex& index = request.index;
  const auto bytes = static_cast<Index>(bytes_of(index.type(), index.rows() * index.width()));
  return can_scan_codes(request) && bytes >= request.tuning.least_bytes / queries &&
         request.k <= index.rows() / 4;
}

Method first_method(const Request& request) {
  if (2 * request.k > request.tuning.most_ranked) return Method::sorting;
  const bool lists = request.query_count >= request.tuning.least_batch &&
                     is_worth_bounding(request, request.query_count) &&
                     request.k * least_rows_per_listed_match <= request.index.rows();
  return lists ? Method::listing : Method::ranking;
}

Room room_for(const Request& request, Method method) {
  const Index rows = request.index.rows();
  const Index k = request.k;
  const Index list = std::clamp(rows / listed_share, shortest_list, longest_spare_list) + 4 * k;
  const Index buckets = std::max(fewest_buckets, std::min(rows, buckets_per_match * k));
  return {method == Method::listing ? std::min(rows, list) : rows,
          method == Method::sorting ? fewest_buckets : power_of_two_at_least(buckets),
          std::min({rows, 2 * k + spare_finalists, request.tuning.most_ranked})};
}

Index queries_per_pass(const Request& request, Method method, const Room& room) {
  if (method == Method::sorting) return 1;
  const Index most =
      std::min(request.tuning.pass_bytes / room.bytes(request),
               std::max(request.tuning.pass_work / (request.index.rows() * request.index.width()),
                        block_vectors));
  return most > block_vectors ? most / block_vectors * block_vectors : std::max(most, Index{1});
}

// About `step` times k rows beat a sample. Many more come close, the more the wider they are.
Index sample_step(const Request& request, const Room& room) {
  const Index close = std::max(Index{16}, request.index.width() / 16) * request.k;
  return std::clamp(room.slots / close, Index{1}, widest_sample_step);
}

// Brings back the answer for `count` pending queries from `first` on.
void deliver(const Request& request, const Buffer& answer, const Pending& pending, Index first,
             Index count, Matches out) {
  Device& device = request.index.device();
  const Type type = request.index.type();
  const Index size = count * request.k;
  const auto score_words = static_cast<Index>(bytes_of(type, size) / sizeof(std::int32_t));
  if (count == request.query_count && size > longest_copied_answer) {
    download(device, {answer, type, size}, out.scores);
    download(device, {answer, Type::integer, size, score_words}, out.rows);
    return;
  }
  std::vector<std::int32_t> words(score_words + size);
  download(device, {answer, Type::integer, score_words + size}, words.data());
  std::vector<double> scores(size);
  decode(type, Layout::r, words.data(), scores.data(), size);
  for (Index place = 0; place < request.k; ++place) {
    for (Index i = 0; i < count; ++i) {
      const Index target = pending[first + i] + place * request.query_count;
      out.rows[target] = words[score_words + place * count + i];
      out.scores[target] = scores[place * count + i];
    }
  }
}

Pending attempt(const Request& request, Method method, const Pending& pending, Matches out) {
  Device& device = request.index.device();
  Buffer chosen;
  if (pending.count < request.query_count) {
    chosen = device.allocate(Type::integer, pending.count);
    upload(device, {chosen, Type::integer, pending.count}, pending.chosen.data());
  }
  // Queries come back when bounds have not helped, and a batch shares the rows that it reads.
  const bool bounds = pending.chosen.empty() && is_worth_bounding(request, 1) &&
                      (method == Method::sorting || pending.count < request.tuning.least_batch);
  // One query is bound by its launches, so it first tries to do without a shortlist.
  const bool expects_few = bounds && method == Method::ranking && request.query_count == 1 &&
                           request.k <= largest_direct_k;
  const Room room = room_for(request, method);
  const Index step = queries_per_pass(request, method, room);
  Pending unanswered{0, {}};
  for (Index first = 0; first < pending.count; first += step) {
    if (first > 0) session().check_interrupt();
    const Index count = std::min(step, pending.count - first);
    Pass pass(request, room, chosen, first, count);
    if (method == Method::listing) {
      pass.list_candidates(sample_step(request, room));
    } else if (bounds) {
      pass.bound_every_row();
    }
    pass.score(expects_few ? Pass::Finalists::scored : Pass::Finalists::shortlisted);
    if (expects_few) {
      deliver(request, pass.rank(), pending, first, count, out);
      if (out.rows[0] != 0) continue;
    }
    if (method != Method::sorting) pass.shortlist();
    deliver(request, method == Method::sorting ? pass.sort() : pass.rank(), pending, first, count,
            out);
  }
  for (Index i = 0; i < pending.count; ++i) {
    if (out.rows[pending[i]] != 0) continue;
    unanswered.chosen.push_back(static_cast<std::int32_t>(pending[i]));
    ++unanswered.count;
  }
  return unanswered;
}

}  // namespace

void find_best(const VectorIndex& index, const Array& queries, Index k,
               const std::optional<Array>& allowed, Matches out) {
  if (queries.rows() == 0) return;
  const Request request{
      index, tuning_for(index.device().description()), queries.buffer(), queries.rows(),
      k,     allowed ? allowed->buffer() : nullptr};
  Pending pending{request.query_count, {}};
  for (Method method = first_method(request); pending.count > 0;
       method = method == Method::listing ? Method::ranking : Method::sorting) {
    pending = attempt(request, method, pending, out);
  }
}

}  // namespace clm::search
