# Who called whom. These follow callers and not the stack, on which sd(sort(x)) has sort() within
# sd(). They run only beside an error or a download, which cost more.

# The package whose function runs in `frame`, or "" for the user's code.
package_of_frame <- function(frame) {
  home <- if (frame > 0L) environment(sys.function(frame)) # NULL within eval().
  if (!is.null(home) && isNamespace(topenv(home))) getNamespaceName(topenv(home))[[1L]] else ""
}

caller_of_frame <- function(frame) {
  # C code calls a function by its value, and leaves no trace of who that was.
  if (is.function(sys.call(frame)[[1L]])) {
    return(frame - 1L)
  }
  # lm() and its kind evaluate this call in their caller's frame. Its method's frame comes after the
  # generic's and eval()'s two.
  is_call_of <- function(name, back) frame > back && identical(sys.call(frame - back)[[1L]], name)
  if (is_call_of(quote(stats::model.frame), 1L) && is_call_of(quote(eval), 3L)) {
    return(sys.parents()[frame - 3L])
  }
  caller <- sys.parents()[frame]
  if (caller < frame) caller else 0L
}

# `frame` and its callers, innermost first, for as long as their packages pass `is_followed`.
calling_frames <- function(frame, is_followed = nzchar) {
  frames <- integer()
  while (is_followed(package_of_frame(frame))) {
    frames <- c(frames, frame)
    frame <- caller_of_frame(frame)
  }
  frames
}

name_of_frame <- function(frame) {
  generic <- sys.frame(frame)$.Generic
  if (is.character(generic)) {
    return(generic[[1L]])
  }
  head <- as_written(sys.call(frame)[[1L]])
  if (is.call(head) && is.name(head[[1L]]) && as.character(head[[1L]]) %in% c("::", ":::")) {
    return(as.character(head[[3L]]))
  }
  called <- unseen_copy(sys.function(frame))
  home <- topenv(environment(called))
  is_called <- function(name) identical(home[[name]], called)
  if (is.name(head) && is_called(as.character(head))) {
    return(as.character(head))
  }
  name <- if (isNamespace(home)) Find(is_called, getNamespaceExports(home))
  if (!is.null(name)) name else if (is.name(head)) as.character(head) else "a function"
}

# The frame of the method or exported function by which other code came to `frame`, or NULL.
entry_frame <- function(frame) {
  # R dispatches cbind() and rbind() without naming the generic.
  names <- c(getNamespaceExports(topenv()), "cbind.gpuArray", "rbind.gpuArray")
  entries <- mget(names, topenv(), ifnotfound = list(NULL))
  is_entry <- function(frame) {
    package_of_frame(frame) == "clmatrix" &&
      (!is.null(sys.frame(frame)$.Generic) ||
         any(vapply(entries, identical, NA, unseen_copy(sys.function(frame)))))
  }
  is_followed <- function(package) package %in% c("clmatrix", "base", "methods")
  Find(is_entry, calling_frames(frame, is_followed), right = TRUE)
}
