"""Reads lines of "setup<TAB>expression" and prints the median milliseconds of each expression."""
import statistics
import sys
import time

import torch

torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda")


def median_ms(run):
    run()
    warm_until = time.perf_counter() + 0.02
    while time.perf_counter() < warm_until:
        run()
        torch.cuda.synchronize()
    times = []
    while len(times) < 21 and sum(times) < 0.2:
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


names, last_setup = {}, None
for line in sys.stdin:
    setup, expression = line.rstrip("\n").split("\t")
    if setup != last_setup:
        names, last_setup = {"torch": torch}, setup
        exec(setup, names)
    print(median_ms(eval("lambda: " + expression, names)) if expression else "NaN", flush=True)
