"""The 27 environment and 11 dedicated features of Imamura et al. (2021), scaled to about unit size."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dojo_sims.race.cars import GRIP, Cars, Pose
from dojo_sims.race.circuits import ALL_CIRCUITS, CURVATURES, HALF_WIDTH, SAMPLES, sample_at

RAY_DEGREES = np.arange(90, -91, -15)
RANGE = 100.0
CURVATURE_DISTANCES = np.linspace(40, 120, 10)
RANGE_UNIT, CURVATURE_UNIT, ANGLE_UNIT, SPEED_UNIT, SLIDE_UNIT = 50.0, 0.04, 0.5, 30.0, 3.0

FEATURE_NAMES = (
    *(f"range {degrees:+d} deg" for degrees in RAY_DEGREES),
    "left edge",
    "right edge",
    "lateral error",
    "heading",
    *(f"curvature {distance:.0f} m" for distance in CURVATURE_DISTANCES),
)
CAR_FEATURES = 11

# Rays meet the walls as straight panels, and only the panels near the car can be in range.
PANEL_SAMPLES = 5
_NEAR = PANEL_SAMPLES * np.arange(-28, 30)
_POST_SAMPLES = np.arange(_NEAR[0], SAMPLES + _NEAR[-1], PANEL_SAMPLES) % SAMPLES
_WALLS = np.array([(each.left_edge[_POST_SAMPLES], each.right_edge[_POST_SAMPLES]) for each in ALL_CIRCUITS])
_POSTS = sliding_window_view(_WALLS, len(_NEAR), axis=2).swapaxes(1, 2)  # [circuit, panel, 2, near]
_RAYS = np.exp(1j * np.radians(RAY_DEGREES))
_ACROSS_RAYS = np.stack([-_RAYS.imag, _RAYS.real])


def track_features(pose: Pose) -> np.ndarray:
    """float32 [cars, 27], in the order of FEATURE_NAMES."""
    circuit = pose.circuit[:, None]
    curvatures = CURVATURES[circuit, sample_at(circuit, pose.distance[:, None] + CURVATURE_DISTANCES)]
    offset = pose.offset / HALF_WIDTH
    heading = (pose.angle + np.pi) % (2 * np.pi) - np.pi
    columns = [ranges(pose) / RANGE_UNIT, 1 - offset, 1 + offset, offset, heading / ANGLE_UNIT]
    return np.column_stack([*columns, curvatures / CURVATURE_UNIT]).astype(np.float32)


def car_features(cars: Cars) -> np.ndarray:
    """float32 [cars, 11]: velocity, acceleration, angular velocity, wall contact and steering.

    Vectors are (forward, left, up). The track is flat, so four of the numbers are always 0.
    """
    features = np.zeros((len(cars.distance), CAR_FEATURES), dtype=np.float32)
    features[:, 0] = cars.velocity.real / SPEED_UNIT
    features[:, 1] = cars.velocity.imag / SLIDE_UNIT
    features[:, 3] = cars.acceleration.real / GRIP
    features[:, 4] = cars.acceleration.imag / GRIP
    features[:, 8] = cars.yaw_rate
    features[:, 9] = cars.touched_wall
    features[:, 10] = cars.steering
    return features


def ranges(pose: Pose) -> np.ndarray:
    """Metres to the wall along each ray: [cars, rays]."""
    posts = _POSTS[pose.circuit, sample_at(pose.circuit, pose.distance) // PANEL_SAMPLES]  # [cars, 2, near]
    posts = ((posts - pose.position[:, None, None]) * pose.facing.conj()[:, None, None]).ravel()
    beside = posts.view(float).reshape(-1, 2) @ _ACROSS_RAYS  # [posts, rays]
    # A panel crosses the line of a ray if its two posts lie on different sides of it.
    left = beside > 0
    crosses = left[:-1] != left[1:]
    crosses[len(_NEAR) - 1 :: len(_NEAR)] = False  # no panel joins one wall to the next
    post, ray = np.divmod(crosses.ravel().nonzero()[0], len(_RAYS))
    share = beside[post, ray] / (beside[post, ray] - beside[post + 1, ray])
    along = ((posts[post] + share * (posts[post + 1] - posts[post])) * _RAYS[ray].conj()).real
    ahead = along > 0
    nearest = np.full(len(pose.circuit) * len(_RAYS), RANGE)
    np.minimum.at(nearest, (post // (2 * len(_NEAR)) * len(_RAYS) + ray)[ahead], along[ahead])
    return nearest.reshape(-1, len(_RAYS))
