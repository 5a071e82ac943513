skip_without_device()

test_that("rev, rep and diff agree", {
  expect_all_as_base(
    rep_len(V(named), 5), rep.int(V(named), 2), rep.int(M(wide), 1:6),
    rev(V(named)), rev(M(titled)), rev(V(numeric())), rev(V(1)), rep(V(named), 2),
    rep(V(named), each = 2),
    rep(V(named), times = 2, each = 2), rep(V(named), length.out = 4), rep(V(1:3), c(2, 0, 1)),
    rep(V(named), V(3:1)), rep(M(titled), 2), rep(V(1:2), each = 2, length.out = 7), rep(V(1:2), 0),
    rep(V(integer()), 3), rep(V(integer()), length.out = 2), rep(V(1:2), -1), rep(V(1:3), 1:2),
    rep_len(V(1:3), 5), diff(V(named)), diff(V((1:9)^3), 2, 2), diff(M(t(titled))), diff(V(1:2)),
    diff(M(flags)), diff(V(1:2), 2), diff(V(1:2), 0)
  )
})

test_that("diagonals and triangles agree", {
  labelled_square <- `dimnames<-`(square, list(1:2, 1:2))
  expect_all_as_base(
    diag(M(wide)), diag(M(t(titled))), diag(M(labelled_square)),
    diag(M(labelled_square), names = FALSE),
    diag(V(named)), diag(V(1:2), 3, 4), diag(V(c(TRUE, NA))), diag(V(numeric())),
    diag(M(matrix(0, 0, 2))),
    diag(V(2), 3), diag(V(3L)), diag(M(square), 2), `diag<-`(M(titled), 0),
    `diag<-`(M(whole), V(c(0.5, 1))),
    `diag<-`(M(wide), 1:3), `diag<-`(V(named), 1), row(M(titled)), col(M(titled)), row(V(named)),
    col(M(matrix(0, 0, 2))), upper.tri(M(titled)), lower.tri(M(titled)), upper.tri(M(square), TRUE),
    lower.tri(V(named), TRUE), M(titled)[lower.tri(M(titled), diag = TRUE)]
  )
})

test_that("positions take no memory, and fuse", {
  x <- gpuMatrix(runif(6e4), 300)
  used <- counted(x * upper.tri(x) + rev(x) * col(x))
  expect_identical(used[c("uploads", "launches")], list(uploads = 0, launches = 1))
})
