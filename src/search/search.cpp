// A search bounds every score from the 8-bit codes, finds a cutoff that the lower bounds of k rows
// reach, and scores exactly the rows whose upper bounds reach it too. A second cutoff, on the exact
// scores, leaves few enough finalists to rank. If the bounds rule out nothing, that is a plain
// scan.
//
// Lists have fixed capacities, so that a pass needs no answer from the device until its last. The
// queries that overflow one go on to the next, more patient, method.
#include "search/search.h"

#include <algorithm>
#include <deque>
#include <utility>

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
constexpr Index listed_share_of_tiles = 32;
constexpr Index listed_per_match = 2;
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

Index share_worth_listing(const Request& request) {
  return std::clamp(listed_share * request.query_count / request.tuning.least_tiled, listed_share,
                    listed_share_of_tiles);
}

Method first_method(const Request& request) {
  if (2 * request.k > request.tuning.most_ranked) return Method::sorting;
  // A CPU scores a batch exactly about as fast as it could bound it.
  const bool lists =
      !request.tuning.serial_items && request.query_count >= request.tuning.least_batch &&
      is_worth_bounding(request, request.query_count) &&
      request.k * listed_per_match * share_worth_listing(request) <= request.index.rows();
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

// One job, a pass at a time, so that several devices can each have one under way.
class Search {
 public:
  explicit Search(const Job& job)
      : request_{job.index,
                 tuning_for(job.index.device().description(), job.index.type()),
                 job.queries.buffer(),
                 job.queries.rows(),
                 job.k,
                 job.allowed ? job.allowed->buffer() : nullptr},
        out_(job.out),
        method_(first_method(request_)),
        pending_{request_.query_count, {}} {}

  [[nodiscard]] bool is_done() const { return pending_.count == 0; }
  // The queries that have been queued, by any method.
  [[nodiscard]] Index progress() const { return progress_; }

  void queue_pass(bool has_company) {
    Device& device = request_.index.device();
    if (first_ == 0 && !pending_.chosen.empty()) {
      chosen_ = device.allocate(Type::integer, pending_.count);
      upload(device, {chosen_, Type::integer, pending_.count}, pending_.chosen.data());
    }
    // Queries come back when bounds have not helped, and a batch shares the rows that it reads.
    const bool bounds =
        pending_.chosen.empty() && is_worth_bounding(request_, 1) &&
        (method_ == Method::sorting || pending_.count < request_.tuning.least_batch);
    // One query is bound by its launches, so it first tries to do without a shortlist.
    expects_few_ = bounds && method_ == Method::ranking && request_.query_count == 1 &&
                   request_.k <= largest_direct_k;
    const Room room = room_for(request_, method_);
    count_ = std::min(queries_per_pass(request_, method_, room), pending_.count - first_);
    progress_ += count_;
    // A wait between slices would leave the other devices idle, and a short pass can do without.
    std::optional<Uninterrupted> unsliced;
    const Index elements = request_.index.rows() * request_.index.width();
    if (has_company && count_ <= request_.tuning.pass_work / elements) unsliced.emplace();
    pass_.emplace(request_, room, chosen_, first_, count_);
    if (method_ == Method::listing) {
      const Index most = request_.index.rows() / share_worth_listing(request_);
      pass_->list_candidates(sample_step(request_, room),
                             std::max(most, shortest_list) + 4 * request_.k);
    } else if (bounds) {
      pass_->bound_every_row();
    }
    pass_->score(expects_few_ ? Pass::Finalists::scored : Pass::Finalists::shortlisted);
    if (method_ != Method::sorting && !expects_few_) pass_->shortlist();
    answer_ = method_ == Method::sorting ? pass_->sort() : pass_->rank();
    if (has_company) device.flush();
  }

  void await_pass() {
    deliver(request_, std::exchange(answer_, nullptr), pending_, first_, count_, out_);
    if (expects_few_ && out_.rows[0] == 0) {
      pass_->shortlist();
      deliver(request_, pass_->rank(), pending_, first_, count_, out_);
    }
    pass_.reset();
    first_ += count_;
    if (first_ == pending_.count) take_up_unanswered();
  }

 private:
  void take_up_unanswered() {
    Pending unanswered{0, {}};
    for (Index i = 0; i < pending_.count; ++i) {
      if (out_.rows[pending_[i]] != 0) continue;
      unanswered.chosen.push_back(static_cast<std::int32_t>(pending_[i]));
      ++unanswered.count;
    }
    pending_ = std::move(unanswered);
    first_ = 0;
    method_ = method_ == Method::listing ? Method::ranking : Method::sorting;
  }

  Request request_;
  Matches out_;
  Method method_;
  Pending pending_;
  Buffer chosen_;
  Index progress_ = 0;

  // The pass that is under way.
  std::optional<Pass> pass_;
  Index first_ = 0;
  Index count_ = 0;
  bool expects_few_ = false;
  Buffer answer_;
};

}  // namespace

void find_best(const std::vector<Job>& jobs) {
  std::deque<Search> searches;
  for (const Job& job : jobs) {
    if (job.queries.rows() > 0) searches.emplace_back(job);
  }
  const bool has_company = searches.size() > 1;
  for (Search& search : searches) search.queue_pass(has_company);
  while (true) {
    // Devices have rows in proportion to their speed, so the least advanced pass ends first.
    Search* next = nullptr;
    for (Search& search : searches) {
      if (search.is_done()) continue;
      if (next == nullptr || search.progress() < next->progress()) next = &search;
    }
    if (next == nullptr) return;
    next->await_pass();
    if (next->is_done()) continue;
    session().check_interrupt();
    next->queue_pass(has_company);
  }
}

}  // namespace clm::search
