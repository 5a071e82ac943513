#include "kernels/scan.h"

#include <algorithm>

#include "kernels/fused.h"

namespace clm::kernels {

void scan(Device& device, const Scan& job, const Buffer& out) {
  if (job.length == 0) return;
  const StreamTuning tuning = team_tuning(device.description());
  // Long runs for each work-item leave less for the work-group to combine.
  const Index group_size = ceil_div(tuning.group_size, 2);
  constexpr Index lanes = 16;
  Index part = part_length(device.description(), job.length, group_size * lanes);
  const bool parts_restart = job.restart_period != 0 && job.restart_period <= 2 * part;
  if (parts_restart) part = ceil_div(part, job.restart_period) * job.restart_period;
  const Index parts = ceil_div(job.length, part);
  const Buffer part_runs = parts > 1 && !parts_restart
                               ? device.pool().take((largest_accumulator + sizeof(Index)) * parts)
                               : nullptr;

  Expression never;
  never.set_result(never.scalar(Type::logical, 0));
  const Expression& restarts = job.restarts ? *job.restarts : never;
  const Index rows = std::max({Index{1}, job.values.rows(), restarts.rows(), job.finish.rows()});
  const Divisor by_rows(rows);
  FusedKernel kernel(device, "scan");
  kernel.slot("X", job.values, lanes).slot("H", restarts, lanes).slot("Y", job.finish, lanes);
  const auto run = [&](bool totals_only) {
    const Source body =
        accumulator_source(job.reducer, job.values.type())
            .define("GROUP", group_size)
            .define("SEGMENTED", static_cast<Index>(job.restarts.has_value()))
            .define("NEVER_MISSING", static_cast<Index>(job.missing == Missing::is_absent))
            .define("TOTALS_ONLY", static_cast<Index>(totals_only))
            .include("scan.cl");
    kernel.launch(body,
                  {group_size, parts, 1, 1,
                   (job.values.work() + job.finish.work()) * static_cast<double>(part)},
                  Arguments(out, part_runs, job.length, part,
                            static_cast<cl_int>(job.missing == Missing::is_skipped), rows,
                            by_rows.multiplier, by_rows.shift));
  };
  if (part_runs) run(true);
  run(false);
}

}  // namespace clm::kernels
