"""Reads lines of "setup<TAB>expression" and prints the median milliseconds of each expression."""
import statistics
import sys
import time

import torch

torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda")


def median_ms(run):
    times = []
    while len(times) < 3 or (len(times) < 23 and sum(times[2:]) < 0.2):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:])


names, last_setup = {}, None
for line in sys.stdin:
    setup, expression = line.rstrip("\n").split("\t")
    if setup != last_setup:
        names, last_setup = {"torch": torch}, setup
        exec(setup, names)
    print(median_ms(eval("lambda: " + expression, names)) if expression else "NaN", flush=True)
