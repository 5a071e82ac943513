/* gpuOptim() for objectives written in C or C++.
 *
 * Put clmatrix under both Imports and LinkingTo in DESCRIPTION, and import something from it in
 * NAMESPACE so that it is loaded. Call from R's thread only.
 *
 *   clmatrix_optim_control control = {0};
 *   control.gradtol = 1e-8;
 *   clmatrix_optim_result result = clmatrix_optim(n, par, value, gradient, &data, &control);
 */
#ifndef CLMATRIX_H
#define CLMATRIX_H

#include <R_ext/Rdynload.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The gradient is only asked for at the point of the latest value. Both functions may raise an R
 * error, but must not throw. */
typedef double clmatrix_value(int n, const double* par, void* data);
typedef void clmatrix_gradient(int n, const double* par, double* gradient, void* data);

/* As in ?gpuOptim. Zero means the default in every field. */
typedef struct {
  const double* lower; /* Each of these three has n elements. */
  const double* upper;
  const double* parscale;
  double gradtol;
  int maxit;
  int lmm;       /* If not 0, use L-BFGS with this many steps. */
  int device;    /* An id from gpuDevices(). */
  int use_float; /* Whether to hold the inverse Hessian in float. */
} clmatrix_optim_control;

typedef struct {
  double value;
  int convergence;
  const char* message; /* Not to be freed. */
  int iterations;
  int value_count;
  int gradient_count;
} clmatrix_optim_result;

/* The registered name carries a version, which changes if these structures do. */
#define CLMATRIX_OPTIM_NAME "optim_v1"
typedef clmatrix_optim_result clmatrix_optim_function(int n, double* par, clmatrix_value* value,
                                                      clmatrix_gradient* gradient, void* data,
                                                      const clmatrix_optim_control* control);

/* Minimises from `par`, and leaves the best point there. `control` may be null. Bad arguments
 * raise an R error. */
static inline clmatrix_optim_result clmatrix_optim(int n, double* par, clmatrix_value* value,
                                                   clmatrix_gradient* gradient, void* data,
                                                   const clmatrix_optim_control* control) {
  clmatrix_optim_function* function =
      (clmatrix_optim_function*)(void (*)(void))R_GetCCallable("clmatrix", CLMATRIX_OPTIM_NAME);
  return function(n, par, value, gradient, data, control);
}

#ifdef __cplusplus
}
#endif

#endif
