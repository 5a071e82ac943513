library(testthat)
library(clmatrix)

test_check("clmatrix")
