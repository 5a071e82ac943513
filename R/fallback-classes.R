# `x` as it should be before it takes the class attribute `class`.
ready_for_class <- function(x, class) {
  if (is.null(attr(class, "package")) && is_device(x)) .Call(C_without_s4_mark, x) else x
}

# Base R leaves an object marked as S4 when it is given an S3 class, and then misprints it and
# ignores all its classes but the first. None of these is generic, so they are masked. That can cost
# a copy, so they are attached without being in the namespace.
attached_setters <- list(
  "class<-" = function(x, value) {
    if (isS4(x)) x <- ready_for_class(x, value)
    class(x) <- value
    x
  },
  "attr<-" = function(x, which, value) {
    if (isS4(x) && identical(which, "class")) x <- ready_for_class(x, value)
    attr(x, which) <- value
    x
  },
  "attributes<-" = function(x, value) {
    if (isS4(x) && (is.list(value) || is.null(value))) x <- ready_for_class(x, value[["class"]])
    attributes(x) <- value
    x
  }
)

# Base R's goes by the class attribute, and so would skip device objects.
#' @rdname gpu-fallback
#' @usage NULL
#' @export
rapply <- function(object, f, classes = "ANY", deflt = NULL, how = c("unlist", "replace", "list"),
                   ...) {
  how <- match.arg(how)
  has_device <- is.list(object) && any(base::rapply(object, is_device))
  if (!has_device || !is.character(classes) || identical(classes[1L], "ANY")) {
    return(base::rapply(object, f, classes, deflt, how, ...))
  }
  force(f)
  applied <- function(x) {
    ordinary <- as_ordinary(x, is_deep = FALSE)
    is_chosen <- base::rapply(list(ordinary), function(x) TRUE, classes, FALSE) ||
      (is_device(x) && class(x)[1L] %in% classes)
    if (is_chosen) f(x, ...) else if (how == "replace") x else deflt
  }
  base::rapply(object, applied, how = how)
}
