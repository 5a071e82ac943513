#include "laplace/dependence.h"

#include <algorithm>
#include <numeric>

#include "runtime/session.h"

namespace clm::laplace {
namespace {

using Set = Dependence::Set;

// A larger set counts as all. Otherwise a running total would take memory by the square.
constexpr std::size_t largest_set = 1024;
constexpr int rows_between_interrupts = 256;

std::uint64_t pair_of(Set first, Set second) {
  return static_cast<std::uint64_t>(std::min(first, second)) << 32 |
         static_cast<std::uint64_t>(std::max(first, second));
}

}  // namespace

Dependence::Dependence(int effects) : effects_(effects), is_met_(effects) {
  std::iota(effects_.begin(), effects_.end(), 0);
}

Dependence::Members Dependence::members(Set set) const {
  if (set <= all) return {effects_.data(), effects_.data() + (set == all ? effects_.size() : 0)};
  const std::size_t place = set - only(0);
  if (place < effects_.size()) return {&effects_[place], &effects_[place] + 1};
  const std::vector<int>& listed = *unions_[place - effects_.size()];
  return {listed.data(), listed.data() + listed.size()};
}

// In order. It may stop once it has `enough`.
std::vector<int> Dependence::united(const std::vector<Set>& sets, std::size_t enough) {
  std::vector<int> found;
  for (const Set set : sets) {
    if (found.size() >= enough) break;
    for (const int effect : members(set)) {
      if (!is_met_[effect]) found.push_back(effect);
      is_met_[effect] = true;
    }
  }
  for (const int effect : found) is_met_[effect] = false;
  std::sort(found.begin(), found.end());
  return found;
}

Set Dependence::of_sum(const std::vector<Set>& terms) {
  const Set highest = terms.empty() ? zero : *std::max_element(terms.begin(), terms.end());
  if (std::all_of(terms.begin(), terms.end(), [&](Set x) { return x <= none || x == highest; })) {
    return highest;
  }
  if (std::find(terms.begin(), terms.end(), all) != terms.end()) return all;
  const std::size_t enough = std::min(effects_.size(), largest_set + 1);
  std::vector<int> found = united(terms, enough);
  if (found.size() >= enough) return all;
  const Set next = only(static_cast<int>(effects_.size() + unions_.size()));
  const auto [entry, is_new] = numbers_.emplace(std::move(found), next);
  if (is_new) unions_.push_back(&entry->first);
  return entry->second;
}

Set Dependence::of_sum(Set first, Set second) {
  if (first == second || std::min(first, second) <= none) return std::max(first, second);
  const auto [entry, is_new] = sums_.try_emplace(pair_of(first, second));
  if (is_new) entry->second = of_sum({first, second});
  return entry->second;
}

Set Dependence::of_product(Set first, Set second) {
  if (first == zero || second == zero) return zero;
  note_meeting(first, second);
  return of_sum(first, second);
}

Set Dependence::of_curve(Set set) {
  note_meeting(set, set);
  return std::max(set, none);
}

void Dependence::note_meeting(Set first, Set second) {
  if (std::min(first, second) > none) meetings_.insert(pair_of(first, second));
}

Neighbours Dependence::neighbours() {
  if (meetings_.count(pair_of(all, all)) > 0) return {};
  std::vector<std::vector<Set>> partners(effects_.size());
  for (const std::uint64_t pair : meetings_) {
    const auto first = static_cast<Set>(pair >> 32);
    const auto second = static_cast<Set>(pair & UINT32_MAX);
    for (const int effect : members(first)) partners[effect].push_back(second);
    if (first == second) continue;
    for (const int effect : members(second)) partners[effect].push_back(first);
  }
  Neighbours rows;
  for (const std::vector<Set>& sets : partners) {
    if (rows.size() % rows_between_interrupts == 0) session().check_interrupt();
    rows.push_back(united(sets, effects_.size()));
  }
  return rows;
}

}  // namespace clm::laplace
