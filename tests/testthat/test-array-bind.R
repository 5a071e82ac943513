skip_without_device()

test_that("cbind and rbind agree, with names, recycling and promotion", {
  pieces <- alist(M(wide), M(titled), M(flags), M(t(titled)), V(named), V(1:2), c(p = 1, q = 2), 7L,
                  square, NULL, V(TRUE), M(matrix(0, 2, 0)))
  is_ordinary <- !grepl("^[MV]\\(", vapply(pieces, deparse1, ""))
  for (binder in c("cbind", "rbind")) {
    for (i in seq_along(pieces)) {
      for (j in which(!is_ordinary[i] | !is_ordinary)) {
        expect_as_base(code = as.call(c(as.name(binder), pieces[c(i, j)])))
      }
    }
  }
  expect_as_base({
    u <- V(1:2)
    list(cbind(u, 1, z = u * 2, M(wide)), rbind(u, u), cbind(u), cbind(u, V(integer())),
         cbind(u, deparse.level = 0), rbind(-u, deparse.level = 2),
         do.call(rbind, list(a = u, u)))
  })
})

test_that("c() agrees, with names", {
  expect_all_as_base(
    c(V(named), 1L), c(M(titled)), c(V(TRUE), M(whole), NULL), c(a = V(1:2), b = V(named), 3),
    c(V(named), use.names = FALSE), c(V(integer()), numeric()), append(V(1:3), 0L, 1)
  )
})

test_that("large pieces are bound in each form of the kernels", {
  withr::local_seed(1)
  x <- random_matrix(70, 50)
  in_each_form(forms = list(compiled, small_gpu), expect_all_as_base(
    rbind(M(x), 1, t(M(t(x))) * 2), cbind(1, M(x))
  ))
})
