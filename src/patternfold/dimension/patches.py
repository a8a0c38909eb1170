"""Sharpen clusters with the coordinates: cover each with Gaussian patches, and let them compete for points.

A growth curve cannot tell a point on a flat from one beside it. A thin patch can.
"""

from typing import NamedTuple

import numpy as np

from patternfold.dimension.mixture import Mixture, MixtureFit, estimate, one_hot, run_em

# A step of the fit costs points x patches x axes². More patches follow a curved cluster more closely.
_MOST_AXES, _MOST_PATCHES = 100, 64
_ROUNDS = 2  # The second cover starts from labels that the first has sharpened.
_RIDGE = 0.003**2  # The least variance across a patch, in units of the spacing between close points.


class PatchAxes(NamedTuple):
    """The principal axes along which the points vary, in units of the spacing between close points."""

    origin: np.ndarray
    axes: np.ndarray

    def project(self, coordinates: np.ndarray) -> np.ndarray:
        return self.axes @ (coordinates - self.origin).T


class Patches(NamedTuple):
    mixture: Mixture
    owners: np.ndarray  # Of shape (clusters, patches): 1 where the cluster has the patch.

    def posteriors(self, points: np.ndarray) -> np.ndarray:
        return self.owners @ self.mixture.posterior(points)[0]


def find_axes(coordinates: np.ndarray, spacing: float) -> PatchAxes | None:
    """None if there are too many axes for patches to be estimated quickly."""
    sample = coordinates[:: len(coordinates) // 600 + 1]
    origin = sample.mean(axis=0)
    centred = (sample - origin) / np.sqrt(len(sample))

    def matter(spreads: np.ndarray) -> np.ndarray:
        # An axis is noise only if it is slight beside both the whole cloud and the gaps between neighbours.
        return spreads > min(0.03 * spreads.max(), 0.25 * spacing)

    is_wide = centred.shape[1] > len(centred)  # Then counting the axes is much quicker than finding them.
    if is_wide and matter(np.sqrt(np.abs(np.linalg.eigvalsh(centred @ centred.T)))).sum() > _MOST_AXES:
        return None
    _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
    axes = axes[matter(spreads)]
    return PatchAxes(origin, axes / spacing) if 0 < len(axes) <= _MOST_AXES else None


def can_cover(points: np.ndarray, posteriors: np.ndarray) -> bool:
    """Whether every cluster has enough points for a covariance."""
    return bool(
        np.bincount(posteriors.argmax(axis=0), minlength=len(posteriors)).min() >= 2 * (len(points) + 1)
    )


def fit_patches(points: np.ndarray, features: np.ndarray, votes: np.ndarray) -> Patches | None:
    """Start from `votes`, the posteriors that the plane gave. None if the patches leave a cluster empty."""
    posteriors = votes
    for _ in range(_ROUNDS):
        labels = posteriors.argmax(axis=0)
        covers = np.vstack([_cover(points, labels == cluster) for cluster in range(len(votes))])
        # Many small patches start close to where they end.
        steps = int(np.clip(10_000_000 // covers.size, 10, 40))
        fit = run_em(points, covers, _RIDGE, steps=steps, gain=3e-4 * len(points) ** 0.5, leave_out=True)
        patches = Patches(fit.mixture, _choose_owners(fit, features, votes))
        posteriors = patches.posteriors(points)
        if not can_cover(points, posteriors):
            break
    return (
        patches if np.bincount(posteriors.argmax(axis=0), minlength=len(votes)).min() > len(points) else None
    )


def _cover(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Posteriors of 1, 2, 4 or more patches in one cluster's points: as many as minimise BIC."""
    own = np.ascontiguousarray(points[:, members])
    n_axes, n_points = own.shape
    penalty = 0.5 * np.log(n_points) * (n_axes + 1) * (n_axes + 2) / 2
    # Halves of a ring fit no better than the whole, but quarters do. With many axes such tries are slow.
    patience = 2 if n_axes <= 16 else 1
    fits = [run_em(own, np.ones((1, n_points)), _RIDGE, steps=1, gain=0)]
    while True:
        best = int(np.argmax([fit.log_likelihood - penalty * len(fit.posteriors) for fit in fits]))
        count = 2 * len(fits[-1].posteriors)
        if len(fits) - best > patience or count > min(_MOST_PATCHES, n_points / (4 * (n_axes + 1))):
            break
        fits.append(run_em(own, _halved(own, fits[-1]), _RIDGE, steps=8, gain=5e-3))
    posteriors = np.zeros((len(fits[best].posteriors), len(members)), np.float32)
    posteriors[:, members] = fits[best].posteriors
    return posteriors


def _halved(points: np.ndarray, fit: MixtureFit) -> np.ndarray:
    """Posteriors with every patch cut across its longest axis."""
    longest = np.linalg.svd(fit.mixture.whitening)[2][:, -1]
    side = longest @ points > (longest * fit.mixture.means).sum(axis=1)[:, None]
    return np.vstack([fit.posteriors * side, fit.posteriors * ~side])


def _choose_owners(fit: MixtureFit, features: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Give each patch to the cluster that its points vote for.

    Sparse points near a dense structure have growth curves like its own, and vote for it. So the vote is
    taken again with what only the patch knows: how dense and how thin it is.
    """
    log_thinness = np.log(np.linalg.norm(fit.mixture.whitening, 2, axis=(1, 2)))
    evidence = np.vstack(
        [0.3 * features, np.array([0.6 * fit.mixture.log_peaks(), 0.5 * log_thinness]) @ fit.posteriors]
    )
    owners = one_hot((fit.posteriors @ votes.T).argmax(axis=1), len(votes))
    for _ in range(3):
        votes = estimate(evidence, owners @ fit.posteriors, ridge=0.04).posterior(evidence)[0]
        owners = one_hot((fit.posteriors @ votes.T).argmax(axis=1), len(votes))
    return owners
