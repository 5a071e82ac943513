// Three negative log-likelihoods for TMB. They share a file because each file is slow to compile.
#include <TMB.hpp>

// TMB's macros look for the data and the parameters here.
#undef TMB_OBJECTIVE_PTR
#define TMB_OBJECTIVE_PTR model

template <class Type>
Type regression(objective_function<Type>* model) {
  DATA_VECTOR(x);
  DATA_VECTOR(y);
  PARAMETER(intercept);
  PARAMETER(slope);
  PARAMETER(log_sd);
  Type total = 0;
  for (int i = 0; i < y.size(); ++i) {
    total -= dnorm(y[i], intercept + slope * x[i], exp(log_sd), true);
  }
  return total;
}

// Each cohort declines by natural and fishing mortality, and Baranov's equation gives the catch.
// Fishing mortality is a year's effect times a logistic selectivity. A survey gives the trend.
template <class Type>
Type catch_at_age(objective_function<Type>* model) {
  DATA_MATRIX(log_catch);  // Years by ages.
  DATA_VECTOR(log_survey);
  DATA_SCALAR(natural_mortality);
  DATA_SCALAR(survey_sd);
  PARAMETER_VECTOR(log_cohort);  // When first seen, from the oldest.
  PARAMETER_VECTOR(log_fishing);
  PARAMETER(age_half_selected);
  PARAMETER(log_steepness);
  PARAMETER(log_catchability);
  PARAMETER(log_catch_sd);
  const int ages = log_catch.cols();
  vector<Type> log_alive = log_cohort;
  Type total = 0;
  for (int year = 0; year < log_catch.rows(); ++year) {
    Type stock = 0;
    for (int age = 0; age < ages; ++age) {
      Type& log_number = log_alive[year + ages - 1 - age];
      const Type selected = invlogit(exp(log_steepness) * (Type(age + 1) - age_half_selected));
      const Type fishing = exp(log_fishing[year]) * selected;
      const Type mortality = fishing + natural_mortality;
      const Type expected = log_number + log(fishing / mortality * (Type(1) - exp(-mortality)));
      total -= dnorm(log_catch(year, age), expected, exp(log_catch_sd), true);
      stock += exp(log_number);
      log_number -= mortality;
    }
    total -= dnorm(log_survey[year], log_catchability + log(stock), survey_sd, true);
  }
  return total;
}

// Poisson counts with a normal effect for each site, which TMB integrates out.
template <class Type>
Type random_effects(objective_function<Type>* model) {
  DATA_VECTOR(x);
  DATA_VECTOR(count);
  DATA_IVECTOR(site);  // From 0.
  PARAMETER(intercept);
  PARAMETER(slope);
  PARAMETER(log_site_sd);
  PARAMETER_VECTOR(effect);
  Type total = 0;
  for (int i = 0; i < effect.size(); ++i) {
    total -= dnorm(effect[i], Type(0), exp(log_site_sd), true);
  }
  for (int i = 0; i < count.size(); ++i) {
    total -= dpois(count[i], exp(intercept + slope * x[i] + effect[site[i]]), true);
  }
  return total;
}

#undef TMB_OBJECTIVE_PTR
#define TMB_OBJECTIVE_PTR this

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_STRING(name);
  if (name == "regression") return regression(this);
  return name == "catch_at_age" ? catch_at_age(this) : random_effects(this);
}
