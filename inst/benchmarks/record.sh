#!/bin/sh
# Runs the benchmarks that the performance vignette shows, and writes their tables to a folder:
# from the package's sources, `sh inst/benchmarks/record.sh inst/benchmarks/results`.
# A second argument picks tables by a regular expression.
here=$(dirname "$0")
while read -r table script arguments; do
  echo "$table" | grep -Eq "${2:-.}" || continue
  # shellcheck disable=SC2086 # There may be several arguments, or none.
  Rscript "$here/$script" $arguments --record="$1/$table" </dev/null
done <<TABLES
programs programs.R
core run.R
linalg linalg.R
search search.R
optimizer optimizer.R
gradient gradient.R
first-use first-use.R README.md
orders linalg.R --sizes=90,333,1100,3300
small linalg.R --small
batches batches.R
random random.R
sparse sparse.R
models models.R
mixed mixed.R
sampling sampling.R
transforms transforms.R
sweep sweep.R --sizes=5e6,1e8 --base-up-to=0
TABLES
