"""Prints the median milliseconds of a top 5 search of Faiss's flat index, for 1 query and for 10.

Usage: python3 faiss_flat.py ROWS WIDTH
"""
import statistics
import sys
import timeit

import faiss
import numpy

rows, width = map(int, sys.argv[1:])
generator = numpy.random.default_rng(1)
index = faiss.IndexFlatIP(width)
index.add(generator.random((rows, width), numpy.float32))
for count in (1, 10):
    queries = generator.random((count, width), numpy.float32)
    print(1000 * statistics.median(timeit.repeat(lambda: index.search(queries, 5), number=1, repeat=21)))
