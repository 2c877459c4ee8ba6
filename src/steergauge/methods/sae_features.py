"""The SAE features that detect the concept best."""

import numpy as np
from scipy import sparse

from steergauge.geometry import Features
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.sae import Sae

THRESHOLDS = np.arange(1, 10) / 10
"""As shares of a feature's largest activation."""
_ROWS = 256


def sae_joint(context: FitContext, rank: int) -> Features:
    """A sample mixes all of the top features."""
    return _top_features(context, rank, joint=True)


def sae_single(context: FitContext, rank: int) -> Features:
    """A sample is one of the top features."""
    return _top_features(context, rank, joint=False)


def _top_features(context: FitContext, rank: int, *, joint: bool) -> Features:
    if context.sae is None:
        raise NotApplicable("it needs an SAE, and none was given")
    if context.sae.layer != context.layer:
        raise NotApplicable(f"the SAE reads layer {context.sae.layer}, not layer {context.layer}")
    sae = context.sae.load()
    scores = best_mcc(_encode(sae, context.activations.values), _encode(sae, context.require_negatives()))
    if (useful := int((scores > 0).sum())) < rank:
        raise NotApplicable(f"rank {rank} is more than the {useful} features that fire more on the concept")
    top = np.argsort(-scores, kind="stable")[:rank]
    return Features(rows=sae.decoder[top], indices=top, joint=joint)


def _encode(sae: Sae, hidden: np.ndarray) -> sparse.coo_array:
    blocks = (sae.encode(hidden[start : start + _ROWS]) for start in range(0, len(hidden), _ROWS))
    return sparse.vstack([sparse.coo_array(block) for block in blocks], format="coo")


def best_mcc(positives: sparse.coo_array, negatives: sparse.coo_array) -> np.ndarray:
    """Each column's best Matthews correlation as a detector. scikit-learn's takes one column a call."""
    largest = np.maximum(positives.max(axis=0).toarray(), negatives.max(axis=0).toarray()).ravel()

    def fired(rows: sparse.coo_array) -> np.ndarray:
        above = (rows.col[rows.data > share * largest[rows.col]] for share in THRESHOLDS)
        return np.array([np.bincount(columns, minlength=len(largest)) for columns in above], dtype=float)

    hits, false_alarms = fired(positives), fired(negatives)  # (thresholds, features)
    p, n, flagged = positives.shape[0], negatives.shape[0], hits + false_alarms
    spread = np.sqrt(flagged * (p + n - flagged) * p * n)
    return np.divide(hits * n - false_alarms * p, spread, out=np.zeros_like(spread), where=spread > 0).max(0)
