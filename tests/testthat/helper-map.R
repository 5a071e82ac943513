host_slice <- function(x, i) {
  rank <- length(dim(x))
  if (rank <= 1L) x[[i]] else if (rank == 2L) x[, i] else array(x[, , i], dim(x)[1:2])
}

host_stack <- function(values) {
  first <- values[[1L]]
  if (is.list(first)) {
    return(lapply(stats::setNames(seq_along(first), names(first)), function(i) {
      host_stack(lapply(values, `[[`, i))
    }))
  }
  all <- unlist(values, use.names = FALSE)
  if (length(first) == 1L && is.null(dim(first))) {
    return(all)
  }
  first <- as.array(first)
  array(all, c(dim(first), length(values)),
        if (!is.null(dimnames(first))) c(dimnames(first), list(NULL)))
}

# What gpuMap() should give, by a loop over ordinary data.
looped <- function(fn, ..., MoreArgs = NULL) {
  arrays <- list(...)
  count <- utils::tail(dim(as.array(arrays[[1L]])), 1L)
  host_stack(lapply(seq_len(count), function(i) {
    do.call(fn, c(lapply(arrays, host_slice, i), MoreArgs))
  }))
}

# Any fallback is an error, unless the test allows it.
expect_as_loop <- function(fn, ..., tolerance = 1e-10, type = NULL) {
  withr::local_options(clmatrix.fallback = getOption("clmatrix.fallback", "error"))
  on_device <- lapply(list(...), uploaded, type = type)
  got <- downloaded(do.call(gpuMap, c(fn, on_device)))
  problem <- value_difference(got, looped(fn, ...), tolerance, 1, FALSE)
  expect(is.null(problem), paste0(deparse1(fn), "\n", problem))
}

random_stack <- function(...) array(stats::rnorm(prod(...)), c(...))

positive_stack <- function(order, count) {
  squares <- base::apply(random_stack(order + 3, order, count), 3L, crossprod)
  array(squares, c(order, order, count))
}

# Launches and downloads for a batch of each size, which `run` is given.
expect_work_constant <- function(run, sizes = c(20, 57)) {
  withr::local_options(clmatrix.fallback = "error")
  work <- lapply(sizes, function(size) counted(run(size))[c("launches", "downloads")])
  expect_identical(work[[2L]]$downloads, work[[1L]]$downloads)
  # A longer array can take one more launch to reduce or to sort.
  expect_lt(work[[2L]]$launches - work[[1L]]$launches, diff(sizes) / 4)
}
