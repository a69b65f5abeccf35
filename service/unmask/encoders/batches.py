"""Groups rows into batches, and runs them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from unmask.encoders.backend import Backend, BatchBudget, Encoded, TokenRow
from unmask.errors import EncoderError


def group_by_length(lengths: Sequence[int], budget: BatchBudget) -> Iterator[list[int]]:
    """Indices of rows, shortest first, in batches within the budget. A row that alone exceeds it gets its own."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == budget.rows or (len(batch) + 1) * lengths[index] > budget.padded_tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def encode_checked(backend: Backend, rows: Sequence[TokenRow]) -> Encoded:
    """NaN compares as below every threshold, so unchecked it would be served as "allowed"."""
    encoded = backend.encode(rows)
    if len(encoded.cosines) != len(rows):
        raise EncoderError(f"the encoder answered {len(rows)} rows with {len(encoded.cosines)}")
    if not (np.isfinite(encoded.embeddings).all() and np.isfinite(encoded.cosines).all()):
        raise EncoderError("the encoder returned values that are not finite")
    return encoded


def encode_all(backend: Backend, rows: Sequence[TokenRow]) -> Encoded:
    """Any number of rows, on all of the back end's threads, in the order given."""
    batches = list(group_by_length([len(row) for row in rows], backend.budget))
    with ThreadPoolExecutor(backend.concurrency) as pool:
        each = pool.map if len(batches) > 1 else map
        parts = list(each(lambda batch: encode_checked(backend, [rows[index] for index in batch]), batches))
    order = np.argsort(np.concatenate(batches))
    return Encoded(*(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)))
