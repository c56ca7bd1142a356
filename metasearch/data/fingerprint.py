"""A hash that identifies data, for the score cache and for studies."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from metasearch.data.coding import block_fields
from metasearch.data.design_matrix import encode


def digest(*items: Any) -> str:
    """Hash tables, arrays and text in a way that depends on neither layout nor pickling."""
    sha = hashlib.sha256()
    for item in items:
        if sparse.issparse(item):
            sha.update(digest(str(item.shape), item.data, item.indices, item.indptr).encode())
        elif isinstance(item, pd.DataFrame) and _has_blocks(item):
            design = encode(item)
            sha.update(digest(design.labels, design.starts, design.matrix).encode())
        elif isinstance(item, pd.DataFrame):
            sha.update(str([(name, str(kind)) for name, kind in item.dtypes.items()]).encode())
            sha.update(pd.util.hash_pandas_object(item, index=False).to_numpy().tobytes())
        elif isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            sha.update(str(item.shape).encode())
            for start in range(0, len(item), 4096):
                sha.update(np.ascontiguousarray(item[start : start + 4096], "<f8").data)
        else:
            sha.update(repr(item.tolist() if isinstance(item, np.ndarray) else item).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:32]


def _has_blocks(frame: pd.DataFrame) -> bool:
    return any(block_fields(cells) for _, cells in frame.items())
