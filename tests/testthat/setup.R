# PoCL then shows the CPU as two devices, so that work on several is tested on any machine.
if (!nzchar(Sys.getenv("POCL_DEVICES"))) {
  withr::local_envvar(POCL_DEVICES = "pthread pthread", .local_envir = teardown_env())
}

# Plots go to no file.
withr::local_pdf(NULL, .local_envir = teardown_env())
