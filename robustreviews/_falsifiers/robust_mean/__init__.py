"""arXiv 2504.19955: personalised mean estimation with corrupted clients."""

from robustreviews._falsifiers.robust_mean.bounds import robust_mean_bounds
from robustreviews._falsifiers.robust_mean.one_component import robust_mean_one_component

__all__ = ["robust_mean_bounds", "robust_mean_one_component"]
