"""The matrices of sparse-problems.R, for CuPy and PyTorch."""
import inspect

import cupy
import cupyx.scipy.sparse.linalg
import torch


def scrambled(count):
    return (torch.arange(1.0, count + 1).sin() * 43758.5453) % 1


def compressed_rows(lengths, columns, values, width):
    starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    return torch.sparse_csr_tensor(starts.int(), columns.int(), values, (len(lengths), int(width)))


def scattered_rows(lengths, width):
    rows = torch.repeat_interleave(lengths)
    stretch = int(width) // lengths[rows]
    places = torch.arange(len(rows)) - (lengths.cumsum(0) - lengths)[rows]
    columns = places * stretch + (scrambled(len(rows)) * stretch).long()
    return compressed_rows(lengths, columns, torch.arange(1.0, len(rows) + 1).cos(), width)


def even_rows(rows, length, width):
    return scattered_rows(torch.full((int(rows),), int(length)), width)


def skewed_rows(rows, longest):
    return scattered_rows(int(longest) // (scrambled(rows).argsort() + 1), longest)


def poisson(side, dimensions):
    strides = [side**power for power in range(dimensions)]
    offsets = torch.tensor([-stride for stride in reversed(strides)] + [0] + strides)
    rows = torch.arange(side**dimensions)[:, None]
    place = rows // offsets.abs().clamp(min=1) % side + offsets.sign()
    inside = (place >= 0) & (place < side)
    values = torch.where(offsets == 0, 2.0 * dimensions, -1.0).expand_as(inside)
    return compressed_rows(inside.sum(1), (rows + offsets)[inside], values[inside], len(rows))


def for_cupy(a):
    parts = (a.values(), a.col_indices(), a.crow_indices())
    return cupyx.scipy.sparse.csr_matrix(tuple(map(cupy.asarray, parts)), shape=tuple(a.shape))


def transposed(a):
    """In compressed rows, which is the faster form, and the one that clmatrix keeps."""
    b = for_cupy(a).T.tocsr()
    return torch.sparse_csr_tensor(*map(torch.as_tensor, (b.indptr, b.indices, b.data)), b.shape)


def solve(method, a, b, tolerance):
    solver = getattr(cupyx.scipy.sparse.linalg, method)
    settings = {"rtol" if "rtol" in inspect.signature(solver).parameters else "tol": tolerance}
    if method == "gmres":
        settings["restart"] = 30
    x, failure = solver(a, b, **settings)
    assert failure == 0
    return x
