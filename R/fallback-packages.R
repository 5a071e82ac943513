# Methods that are set only once another package is loaded, for functions of its own that would
# refuse a device object by its class. They pass it on as ordinary data.

# vctrs, and so tibble and dplyr, combine and convert only the classes that have these two methods.
set_vctrs_methods <- function(...) {
  common_type <- function(x, y, ...) vctrs::vec_ptype2(as_ordinary(x), as_ordinary(y), ...)
  cast <- function(x, to, ...) vctrs::vec_cast(as_ordinary(x), as_ordinary(to), ...)
  partners <- c(device_classes, "logical", "integer", "double")
  for (class in device_classes) {
    for (pair in c(paste0(class, ".", partners), paste0(partners, ".", class))) {
      registerS3method("vec_ptype2", pair, common_type, asNamespace("vctrs"))
      registerS3method("vec_cast", pair, cast, asNamespace("vctrs"))
    }
  }
}

index_on_host <- function(name, frame) {
  call_on_host(name, baseenv()[[name]], arguments_in(frame, is_indexing = TRUE))$value
}

# Matrix's subscripts and values must belong to class unions, which take in no later class.
set_matrix_methods <- function(...) {
  with_device_among <- function(count) {
    choices <- expand.grid(rep(list(c("ANY", "gpuArray")), count), stringsAsFactors = FALSE)
    lapply(2:nrow(choices), function(row) c(list(matrix_class("Matrix")), unname(choices[row, ])))
  }
  tables <- new.env() # Our namespace may be locked by now.
  setPackageName("clmatrix", tables)
  set_methods("[", with_device_among(2L), where = tables,
              function(x, i, j, ..., drop) index_on_host("[", sys.nframe()))
  set_methods("[<-", with_device_among(3L), where = tables,
              function(x, i, j, ..., value) index_on_host("[<-", sys.nframe()))
}

when_loaded <- function(package, action) {
  setHook(packageEvent(package, "onLoad"), action)
  if (isNamespaceLoaded(package)) action()
}

setLoadAction(aname = "other_packages", function(namespace) {
  when_loaded("vctrs", set_vctrs_methods)
  when_loaded("Matrix", set_matrix_methods)
})
