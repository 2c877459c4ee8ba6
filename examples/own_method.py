"""A method of your own. From the repository's root: steergauge run examples/own_method.yaml --out runs/own"""

from sklearn.cluster import KMeans

from steergauge.geometry import Points
from steergauge.methods import FitContext, NotApplicable


def prototypes(context: FitContext, rank: int) -> Points:
    """Steer towards one of `rank` cluster centres of the concept's activations."""
    values = context.activations.values  # (examples, width)
    if rank > len(values):
        raise NotApplicable(f"{rank} clusters need more than {len(values)} examples")
    return Points(KMeans(rank, random_state=context.seed).fit(values).cluster_centers_)
