// Exports that record and replay, for R/compile.R.
#include "glue/labels.h"
#include "glue/parts.h"
#include "glue/residents.h"
#include "graph/shorthand.h"
#include "replay/player.h"

namespace clm::glue {
namespace {

using Rcpp::Named;

// What one recording may keep of a device's memory.
constexpr double most_captured_share = 1.0 / 16;

// A device object as it is, and ordinary numbers on `device` in the widest type that it has.
Array input_from(SEXP value, Device* device) {
  if (is_device_object(value)) return from_r<Array>(value);
  const bool is_number = Rf_xlength(value) == 1 && Rf_isArray(value) == 0;
  const Type real = device->description().has_double ? Type::float64 : Type::float32;
  return from_host(value, TYPEOF(value) == INTSXP ? Type::integer : real,
                   is_number ? Shape() : shape_of(value), *device);
}

bool is_being_followed() { return Recorder::active != nullptr || Tracer::active != nullptr; }
EXPORT_TO_R(is_being_followed);

bool is_being_recorded(SEXP value) {
  if (any_resident_in(value) == nullptr || !is_resident(value)) return false;
  const std::vector<Array> arrays = resident_arrays(value);
  return std::any_of(arrays.begin(), arrays.end(), is_recorded);
}
EXPORT_TO_R(is_being_recorded);

bool is_recorded_number(SEXP value) {
  return is_being_recorded(value) && shape_of(value) == Shape();
}
EXPORT_TO_R(is_recorded_number);

// A device object with the elements of a resident vector, and no other attribute.
SEXP resident_elements(SEXP value) {
  return to_r(resident_value(value).each(flat), {}, R_NilValue, R_NilValue);
}
EXPORT_TO_R(resident_elements);

SEXP stand_in(SEXP value, Device* device) {
  const auto added = [](const Array& input) { return Recorder::active->add_input(input); };
  if (holds_complex(value)) return complex_like(from_r<fourier::Complex>(value).each(added), value);
  return to_r_like(added(input_from(value, device)), value);
}
EXPORT_TO_R(stand_in);

bool captures_too_much(const Recording& recording) {
  const auto is_over = [&](long most_holders) {
    double share = 0;
    for (const Recording::Value& value : recording.values) {
      const NodePtr& node = value.captured;
      if (!node || node->device_if_placed() == nullptr || node.use_count() > most_holders) continue;
      share += node->backlog().pinned_bytes / static_cast<double>(node->device().pool().limit());
    }
    return share > most_captured_share;
  };
  if (!is_over(std::numeric_limits<long>::max())) return false;
  // What R holds as well costs nothing.
  session().collect_garbage(Collection::full);
  return is_over(1);
}

Rcpp::RawVector raw_of(const std::vector<char>& bytes) { return {bytes.begin(), bytes.end()}; }

// `run` makes its own stand-ins, and gives a list of the results.
Rcpp::List record_function(const Rcpp::Function& run) {
  Recording recording = record({}, [&](const std::vector<Array>&) {
    const Rcpp::List given = run();
    return resident_arrays_in(given);
  });
  if (captures_too_much(recording)) recording.obstacle = "makes too much data of its own to keep";
  if (!recording.obstacle.empty()) return Rcpp::List::create(Named("reason", recording.obstacle));

  std::vector<char> expected;
  double guards = 0;
  for (const Recording::Step& step : recording.steps) {
    expected.insert(expected.end(), step.expected.begin(), step.expected.end());
    guards += step.is_guard() ? 1 : 0;
  }
  const Rcpp::XPtr<replay::Player> player(new replay::Player(std::move(recording)));
  const double steps = static_cast<double>(player->recording().steps.size()) - guards;
  return Rcpp::List::create(Named("player", player), Named("steps", steps), Named("guards", guards),
                            Named("expected", raw_of(expected)));
}
EXPORT_TO_R(record_function);

// A list of plain vectors for with_results(). If a guard does not hold, the bytes that the guards
// read. If a step refuses its data, NULL: the function will meet that error itself, and may catch
// it.
SEXP replay_function(SEXP player, SEXP given, Device* device) {
  std::vector<Array> inputs;
  for (SEXP value : elements_of(given)) {
    if (!holds_complex(value)) {
      inputs.push_back(input_from(value, device));
      continue;
    }
    const auto z = from_r<fourier::Complex>(value);
    inputs.insert(inputs.end(), {z.real, z.imaginary});
  }
  replay::Outcome outcome;
  try {
    outcome = Rcpp::XPtr<replay::Player>(player)->run(std::move(inputs));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device || error.kind() == ErrorKind::driver) throw;
    return R_NilValue;
  }
  if (const auto* miss = std::get_if<replay::Miss>(&outcome)) return raw_of(*miss);
  const auto& results = std::get<std::vector<Array>>(outcome);
  Rcpp::List list(results.size());
  for (R_xlen_t i = 0; i < list.size(); ++i) {
    results[i].device().flush();
    list[i] = to_r(flat(results[i]));
  }
  return list;
}
EXPORT_TO_R(replay_function);

bool has_schedule(SEXP player) { return Rcpp::XPtr<replay::Player>(player)->has_schedule(); }
EXPORT_TO_R(has_schedule);

// A weak reference keeps its value for as long as its key lives, and R saves it as empty.
SEXP unsaved_reference(SEXP key, SEXP value) {
  return R_MakeWeakRef(key, value, R_NilValue, FALSE);
}
EXPORT_TO_R(unsaved_reference);

SEXP referenced_value(SEXP reference) { return R_WeakRefValue(reference); }
EXPORT_TO_R(referenced_value);

}  // namespace
}  // namespace clm::glue
