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
#include "search/method.h"
#include "search/rescoring.h"

namespace clm::search {
namespace {

constexpr Index largest_direct_k = 32;
// Up to here, a second wait for the device costs more than a copy on the host.
constexpr Index longest_copied_answer = 16384;

// Some of the queries, from 0; or all of them.
struct Pending {
  Index count;
  std::vector<std::int32_t> chosen;

  [[nodiscard]] Index operator[](Index i) const { return chosen.empty() ? i : chosen[i]; }
};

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
      : request_(request_for(job)),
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
    const Index elements = request_.index.stored_rows() * request_.index.width();
    if (has_company && count_ <= request_.tuning.pass_work / elements) unsliced.emplace();
    pass_.emplace(request_, room, chosen_, first_, count_);
    if (method_ == Method::listing) {
      pass_->list_candidates(sample_step(request_, room), longest_useful_list(request_));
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
    if (job.queries.rows() == 0 || job.k == 0) continue;
    if (job.index.storage() == Storage::host) {
      find_best_from_host(job);
    } else {
      searches.emplace_back(job);
    }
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
