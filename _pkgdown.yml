reference:
- title: Start here
  contents: [clmatrix-package, gpuMatrix, gpu-download, gpu-fallback, gpuDevices]
- title: Make it faster
  contents: [gpuCompile, gpuMap, gpuBench, gpuProfile, gpuSync, gpuStats]
- title: Fit a model
  contents: [gpuLm, gpu-fitting, gpuOptim, print.gpuOptim, gpuOptim-inference, profile.gpuOptim,
             gpuDelta, gpuGrad, gpuHessian, gpuSample, gpuSample-methods]
- title: Search
  contents: [gpuIndex, gpuSearch, gpu-index-edits, gpuDots, gpuDistance]
- title: Index and reshape
  contents: [gpu-indexing, gpu-binding, gpu-rearranging, gpu-attributes, gpu-runs, gpu-print,
             gpuArray-class]
- title: Calculate and summarise
  contents: [gpu-operators, gpu-choices, gpu-sweep, gpu-reductions, gpu-margins, gpu-covariance,
             gpu-sorting, gpu-which, gpu-groups, gpu-tables, gpu-compare]
- title: Linear algebra
  contents: [gpu-products, gpu-solve, gpu-cholesky, gpu-qr, gpu-spectra, gpuSparse,
             gpu-sparse-operations, gpuSolve]
- title: Complex numbers and signals
  contents: [gpu-complex, gpu-fourier, gpu-series]
- title: Distributions and random numbers
  contents: [gpu-distributions, gpu-tails, gpu-special, gpuRunif, gpuRgamma]
- title: Use several devices
  contents: [gpu-split, gpu-cluster, gpuClusterObjective]
- title: Extend it
  contents: [gpuKernel, gpu-linking]
