root <- test_path("..", "..")
skip_if_not(file.exists(file.path(root, "configure")), "not run from the sources")
skip_on_os("windows")

# The Makevars that a script writes, with stand-ins for the system, R and the compilers. The C++
# compiler needs the argument `wanted`, and refuses a program that has the text `refused`.
configured <- function(script = "configure", system = "Linux", fortran = "true", wanted = "-Isrc",
                       refused = "nothing", env = c(OPENCL_CFLAGS = NA, OPENCL_LIBS = NA)) {
  folder <- withr::local_tempdir()
  for (inner in c("bin", "src")) dir.create(file.path(folder, inner))
  file.copy(file.path(root, c("configure", "configure.win")), folder)
  file.copy(file.path(root, "src", "Makevars.in"), file.path(folder, "src"))
  withr::local_dir(folder)
  programs <- c(
    uname = paste("echo", system),
    R = paste("case $3 in CXX17) echo compile;; FC) echo", fortran, ";; esac"),
    compile = paste0("for a; do case $a in *.cpp) grep -q '", refused, "' \"$a\" && exit 1;; ",
                     "esac; done; printf '%s\\n' \"$@\" | grep -qxF -e '", wanted, "'")
  )
  for (name in names(programs)) writeLines(c("#!/bin/sh", programs[[name]]), file.path("bin", name))
  Sys.chmod(file.path("bin", names(programs)), "755")
  withr::local_path(file.path(folder, "bin"))
  withr::local_envvar(c(R_HOME = folder, env))
  expect_identical(system2("sh", script), 0L)
  grep("^#", readLines("src/Makevars"), value = TRUE, invert = TRUE)
}

test_that("paths to OpenCL reach the compiler whole", {
  flags <- c(OPENCL_CFLAGS = r"(-I"C:\Program Files\R&D|sdk\include")",
             OPENCL_LIBS = r"(-LC:\new\lib -lOpenCL)")
  lines <- configured("configure.win", env = flags, wanted = "-IC:/Program Files/R&D|sdk/include")
  expect_identical(lines[1:2], paste(c("CL_FLAGS =", "CL_LIBS ="), chartr("\\", "/", flags)))
  expect_identical(configured(env = flags)[1:2], paste(c("CL_FLAGS =", "CL_LIBS ="), flags))
})

test_that("macOS needs no gfortran, and gets a target that has <filesystem>", {
  has <- function(lines) vapply(c("FLIBS", "min=10.15"), function(x) any(grepl(x, lines)), NA)
  expect_equal(unname(has(configured(system = "Darwin"))), c(TRUE, FALSE))
  bare <- configured(system = "Darwin", fortran = "absent-gfortran", refused = "<filesystem>")
  expect_equal(unname(has(bare)), c(FALSE, TRUE))
  expect_true("CL_LIBS = -framework OpenCL" %in% bare)
})
