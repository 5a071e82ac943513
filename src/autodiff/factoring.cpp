#include "autodiff/factoring.h"

#include <cmath>
#include <limits>

#include "graph/movement.h"
#include "graph/scans.h"
#include "graph/shorthand.h"

namespace clm::autodiff {
namespace {

using Form = Factoring::Form;

// What a step does to the logarithms or roots in its inputs.
enum class Effect : std::uint8_t {
  hides,
  moves,
  negates,
  adds,
  subtracts,
  scales,
  divides,
  totals
};

const Reduce* as_reduction(const Application& step) {
  return dynamic_cast<const Reduce*>(step.primitive.get());
}

Effect effect_of(const Application& step) {
  const std::string_view name = step.primitive->name();
  const bool is_binary = step.inputs.size() == 2;
  if (name == "+") return is_binary ? Effect::adds : Effect::moves;
  if (name == "-") return is_binary ? Effect::subtracts : Effect::negates;
  if (name == "*") return Effect::scales;
  if (name == "/") return Effect::divides;
  if (name == "cumsum") return Effect::totals;
  if (const Reduce* reduce = as_reduction(step)) {
    const Reducer reducer = reduce->reduction().reducer;
    return reducer == Reducer::sum || reducer == Reducer::mean ? Effect::totals : Effect::hides;
  }
  const bool copies = name == "ifelse" || name == "as.float" || name == "as.double";
  return copies || only_moves(*step.primitive) ? Effect::moves : Effect::hides;
}

// As against positions and tests.
bool is_moved(const Application& step, std::size_t input) {
  return is_real(step.inputs[input].type()) && (input > 0 || step.primitive->name() != "ifelse");
}

bool is_negative(const Array& x) { return x.constant_value().value_or(0) < 0; }

// The form of an input that gives the output `form`.
std::optional<Form> form_needed(const Application& step, Effect effect, std::size_t input,
                                Form form) {
  const bool is_root = form == Form::times_root;
  const auto signed_form = [&](bool is_negated) {
    if (is_root || !is_negated) return form;
    return form == Form::plus_log ? Form::minus_log : Form::plus_log;
  };
  switch (effect) {
    case Effect::moves:
      if (is_moved(step, input)) return form;
      break;
    case Effect::negates:
      return signed_form(true);
    case Effect::adds:
    case Effect::subtracts:
    case Effect::totals:
      if (!is_root) return signed_form(effect == Effect::subtracts && input == 1);
      break;
    case Effect::scales:
    case Effect::divides:
      if (effect == Effect::scales || input == 0) {
        return signed_form(is_negative(step.inputs[1 - input]));
      }
      break;
    case Effect::hides:
      break;
  }
  return std::nullopt;
}

bool is_source(const Application& step, Form form) {
  const std::string_view name = step.primitive->name();
  if (form == Form::times_root) return name == "sqrt";
  return form == Form::plus_log && step.inputs.size() == 1 && (name == "log" || name == "log1p");
}

Factoring::Parts parts_of_source(const Application& step) {
  const Array& x = step.inputs[0];
  const Array& y = step.outputs[0];
  const Array one = number_like(1, x);
  if (step.primitive->name() == "sqrt") return {x, one};
  const Array is_infinite = are_equal(y, number_like(-std::numeric_limits<double>::infinity(), y));
  const Array argument = step.primitive->name() == "log" ? x : apply("+", {x, one});
  // An outer tape would find the logarithm again through ifelse(), but does not through chain().
  return {apply("ifelse", {is_infinite, argument, one}), chain(y, apply("!", {is_infinite}))};
}

// The base of a total of logarithms. With several zeros the power gives a slope of 0, and no second
// derivative.
Array base_of_total(const Application& step, const Array& bases) {
  const Reduce* reduce = as_reduction(step);
  const auto sums = [&](const Array& x) {
    if (reduce == nullptr) return cumulative(x, Reducer::sum);
    const kernels::Reduction& form = reduce->reduction();
    return clm::reduce(x.reshaped(Shape::matrix(form.rows, form.columns)), Reducer::sum, form.axis);
  };
  const Array is_zero = cast(apply("!=", {bases, number_like(1, bases)}), bases.type());
  const Array zeros = sums(is_zero);
  Array product = apply(
      "^", {sums(zero_unless(is_zero, bases)), apply("pmin", {zeros, number_like(1.5, zeros)})});
  if (reduce == nullptr || reduce->reduction().reducer != Reducer::mean) return product;
  const Array counts = sums(apply("!", {apply("is.na", {step.inputs[0]})}));
  return apply("^", {product, apply("/", {number_like(1, product), counts})});
}

}  // namespace

Factoring::Factored* Factoring::find(const Array& x, Form form) {
  auto& known = known_.at(static_cast<std::size_t>(form));
  const auto found = known.find(x.node().get());
  return found != known.end() ? &found->second : nullptr;
}

void Factoring::note(const Application& application) {
  const Effect effect = effect_of(application);
  const bool has_one_term = effect == Effect::scales;
  for (const Form form : forms) {
    std::vector<std::pair<std::size_t, Factored*>> terms;
    for (std::size_t i = 0; i < application.inputs.size() && (!has_one_term || terms.empty());
         ++i) {
      const std::optional<Form> needed = form_needed(application, effect, i, form);
      Factored* term = needed ? find(application.inputs[i], *needed) : nullptr;
      if (term != nullptr) terms.emplace_back(i, term);
    }
    if (terms.empty() && !is_source(application, form)) continue;
    known_.at(static_cast<std::size_t>(form))
        .emplace(application.outputs[0].node().get(), Factored{application, std::move(terms)});
  }
}

Factoring::Parts Factoring::Factored::raised() const {
  const auto& [base, rest] = parts.value();
  return {power == 1 ? base : apply("^", {base, number_like(power, base)}), rest};
}

Factoring::Parts Factoring::Factored::joined(bool is_root) {
  if (terms.empty()) return parts_of_source(step);
  std::vector<Array> rests = step.inputs;
  std::vector<Array> bases = step.inputs;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    if (is_moved(step, i)) bases[i] = number_like(1, bases[i]);
  }
  const bool is_single = terms.size() == 1;
  if (is_single) power = terms[0].second->power;
  for (const auto& [input, term] : terms) {
    const auto [base, rest] = is_single ? term->parts.value() : term->raised();
    rests[input] = rest.reshaped(step.inputs[input].shape());
    bases[input] = base.reshaped(step.inputs[input].shape());
  }
  if (const Reduce* reduce = as_reduction(step);
      reduce != nullptr && reduce->reduction().remove_missing) {
    // The parts of a term such as 0 * log(0) are not missing themselves.
    const Array is_removed = apply("is.na", {step.inputs[0]});
    const Array missing = number_like(std::numeric_limits<double>::quiet_NaN(), rests[0]);
    rests[0] = apply("ifelse", {is_removed, missing, rests[0]});
    bases[0] = apply("ifelse", {is_removed, number_like(1, bases[0]), bases[0]});
  }
  const Effect effect = effect_of(step);
  const Array rest = applied(step.primitive, rests).front();
  if (effect == Effect::moves) return {applied(step.primitive, bases).front(), rest};
  if (!is_single) return {apply("*", {bases[0], bases[1]}), rest};
  const Array& base = bases[terms[0].first];
  if (effect == Effect::totals) return {base_of_total(step, base), rest};
  if (is_root || (effect != Effect::scales && effect != Effect::divides)) return {base, rest};

  const Array& scale = step.inputs[1 - terms[0].first];
  if (const std::optional<double> known = scale.constant_value()) {
    power = effect == Effect::scales ? power * std::abs(*known) : power / std::abs(*known);
    return {base, rest};
  }
  const Array one = number_like(1, scale);
  return {apply("^", {base, effect == Effect::scales ? scale : apply("/", {one, scale})}), rest};
}

// Without recursion, since a loop may have added a term at each of many turns.
std::optional<Factoring::Parts> Factoring::parts(const Array& x, Form form) {
  Factored* whole = find(x, form);
  if (whole == nullptr) return std::nullopt;
  for (std::vector<Factored*> pending{whole}; !pending.empty();) {
    Factored* next = pending.back();
    for (const auto& [input, term] : next->terms) {
      if (!term->parts) pending.push_back(term);
    }
    if (pending.back() != next) continue;
    if (!next->parts) next->parts = next->joined(form == Form::times_root);
    pending.pop_back();
  }
  const auto [base, rest] = whole->raised();
  return Parts{base.reshaped(x.shape()), rest.reshaped(x.shape())};
}

}  // namespace clm::autodiff
