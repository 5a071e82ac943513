skip_without_device()

test_that("dimensions and names are read and set as in base R", {
  expect_all_as_base(
    dim(M(wide)), dim(V(named)), length(M(wide)), dimnames(M(titled)), rownames(M(titled)),
    names(V(named)), names(M(titled)), NROW(V(named)), seq_along(M(wide)), typeof(M(flags)),
    is.numeric(M(flags)), is.numeric(M(whole)), is.matrix(M(wide)), is.matrix(V(named)),
    `dim<-`(M(titled), 3:2), `dim<-`(M(titled), NULL), `dim<-`(V(named), NULL),
    `dim<-`(V(named), c(1, 3)), `dim<-`(M(wide), c(4, 2)), `dim<-`(M(wide), c(NA, 2)),
    `dimnames<-`(M(titled), NULL), `dimnames<-`(M(wide), list(NULL, character())),
    `dimnames<-`(M(wide), list(factor(c("u", "v")))),
    `dimnames<-`(M(wide), list(NULL, 1:2)), `dimnames<-`(V(named), list(1:3)),
    `colnames<-`(M(wide), 1:3), `rownames<-`(M(titled), NULL), `names<-`(V(named), "z"),
    `names<-`(V(named), 1:4), unname(M(titled)), unname(V(named)),
    `mode<-`(M(titled), "integer"), mode(M(flags)), storage.mode(M(whole)),
 setNames(V(1:2), c("a", "b")),
    `attr<-`(M(wide), "unit", "m") * 2, `attr<-`(M(wide), "unit", "m") > 2
  )
})

test_that("a copy is a value", {
  original <- gpuMatrix(titled)
  copy <- original
  dim(copy) <- NULL
  colnames(original) <- NULL
  expect_identical(to_host(copy), as.vector(titled))
  expect_identical(rownames(original), c("a", "b"))
  expect_true(validObject(original))
})

test_that("an array of one dimension keeps it", {
  totals <- tapply(1:4, list(group = c("a", "b", "a", "b")), sum)
  expect_all_as_base(V(1:2) + totals, -(totals * V(1:2)), `dim<-`(V(named), 3),
                     M(square) / totals[1])
})
