import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from echoapp.geometry import surface
from echoapp.geometry.pose import Pose, procrustes
from echoapp.geometry.shape_model import principal_modes
from echoapp.geometry.stack import Stack


@pytest.fixture(scope="module")
def ball():
    points = np.random.default_rng(0).normal(size=(1500, 3))
    points *= 20 / np.linalg.norm(points, axis=1, keepdims=True)
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    return points, faces


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("handedness", [1, -1])
def test_a_ball_has_its_volume_normals_and_voxels_in_any_grid(ball, mirror, handedness):
    vertices, faces = ball[0] * (mirror, 1, 1), ball[1]
    assert surface.signed_volume(vertices, faces) == pytest.approx(mirror * 4 / 3 * np.pi * 20**3, rel=0.01)
    assert (surface.normals(vertices, faces) * vertices).sum(axis=1).min() > 19.5
    axes = Rotation.random(rng=1).as_matrix() * (1, 1.5, 4 * handedness)
    stack = Stack(pixels=np.zeros((1, 13, 40, 50)), affine=np.column_stack([axes, -axes @ (25, 20, 6.3)]))
    radius = np.linalg.norm(stack.to_mm(np.moveaxis(np.indices(stack.shape)[::-1], 0, -1)), axis=-1)
    inside = surface.voxelise(vertices, faces, stack)
    assert inside[radius < 19.6].all()
    assert not inside[radius > 20].any()


@given(st.integers(0, 1000), st.booleans())
def test_procrustes_recovers_a_pose(seed, mirrored):
    rng = np.random.default_rng(seed)
    pose = Pose(Rotation.random(rng=rng).as_matrix() * rng.uniform(0.5, 2) * (-1) ** mirrored, rng.normal(0, 50, 3))
    points = rng.normal(size=(30, 3))
    found = procrustes(points, pose(points), mirrored=mirrored)
    np.testing.assert_allclose(found.matrix, pose.matrix, atol=1e-8)
    np.testing.assert_allclose(found.inverse()(pose(points)), points, atol=1e-8)


def test_principal_modes_span_their_shapes_and_limit_weights():
    shapes = np.random.default_rng(0).normal(size=(6, 20, 3))
    shapes -= shapes.mean(axis=0)
    basis = principal_modes(shapes, 100)
    assert len(basis) == 5
    np.testing.assert_allclose(basis.displacement(basis.project(shapes[2])), shapes[2], atol=1e-5)
    np.testing.assert_allclose(basis.project(shapes).std(axis=0, ddof=1), basis.sd, rtol=1e-5)
    np.testing.assert_allclose(basis.limited(np.array([1e9, -1e9])), basis.sd[:2] * (5, -5))
