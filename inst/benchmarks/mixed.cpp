// The model of mixed.R, for TMB.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_VECTOR(y);
  DATA_MATRIX(x);
  DATA_IVECTOR(group);  // From 1.
  PARAMETER_VECTOR(beta);
  PARAMETER_VECTOR(log_sd);
  PARAMETER_VECTOR(intercept);
  PARAMETER_VECTOR(slope);
  const vector<Type> fixed = x * beta;
  Type total = -sum(dnorm(intercept, Type(0), exp(log_sd[0]), true)) -
               sum(dnorm(slope, Type(0), exp(log_sd[1]), true));
  for (int i = 0; i < y.size(); ++i) {
    const int j = group[i] - 1;
    total -= dpois(y[i], exp(fixed[i] + intercept[j] + slope[j] * x(i, 1)), true);
  }
  return total;
}
