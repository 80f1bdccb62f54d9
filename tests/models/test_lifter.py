import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array, csgraph
from scipy.spatial.transform import Rotation

from kinpose.models.lifter.encoding import Encoder, laplacian, perturbed
from kinpose.models.lifter.network import Lifter, MobiusBlock
from kinpose.models.lifter.view import View
from kinpose.models.skeleton import BONES, JOINTS


def test_the_laplacian_is_scipys():
    graph = coo_array((np.ones(len(BONES) - 3), BONES[:-3].T), shape=(len(JOINTS),) * 2).toarray()
    assert laplacian(BONES[:-3]) == pytest.approx(csgraph.laplacian(graph + graph.T, normed=True))


@pytest.mark.parametrize("cut", range(len(BONES)))
def test_perturbed_vectors_are_eigenvectors_to_first_order(cut):
    intact = laplacian(BONES)
    change = 1e-5 * (laplacian(np.delete(BONES, cut, axis=0)) - intact)
    vectors = perturbed(*np.linalg.eigh(intact), change)
    mapped = (intact + change) @ vectors
    residual = mapped - vectors * (vectors * mapped).sum(axis=0)
    assert np.abs(residual).max() < 1e-8  # unperturbed vectors leave about 1e-6


@given(st.lists(st.integers(0, len(BONES) - 1), min_size=2, max_size=5, unique=True))
def test_perturbed_vectors_span_the_exact_eigenspaces(cuts):
    """With edges already missing, so that eigenvalues repeat in other ways."""
    observed = laplacian(np.delete(BONES, cuts[1:], axis=0))
    change = 1e-4 * (laplacian(np.delete(BONES, cuts, axis=0)) - observed)
    ours = perturbed(*np.linalg.eigh(observed), change)
    values, exact = np.linalg.eigh(observed + change)
    is_same = np.abs(values - values[:, None]) < 1e-6
    assert np.abs(exact.T @ ours)[~is_same].max() < 0.02
    is_far = np.abs(values - values[:, None]) > 1e-3
    assert np.abs(exact.T @ ours)[is_far].max() < 1e-5


def test_encodings_depend_on_the_graph_and_nothing_else():
    reference = Lifter().stack.vectors.numpy()
    graphs = np.random.default_rng(0).random((3, len(BONES))) > 0.2
    encodings = Encoder(reference)(graphs)
    assert np.array_equal(encodings[::-1], Encoder(reference)(graphs[::-1]))
    assert not np.allclose(encodings[0], encodings[1])


def test_a_block_computes_the_complex_formula():
    torch.manual_seed(0)
    lifter, block, nodes = Lifter().stack, MobiusBlock(5, 7), torch.randn(len(JOINTS), 5)
    a, b, c, d = torch.complex(block.coefficients[:, 0], block.coefficients[:, 1])
    gains, basis = (a * lifter.values + b) / (c * lifter.values + d), lifter.vectors + 0j
    weight = torch.complex(*block.weight.T.chunk(2))
    expected = 2 * (basis @ gains.diag() @ basis.T @ (nodes + 0j) @ weight).real + block.bias
    assert torch.allclose(
        block(nodes[:, None], lifter.values, lifter.vectors)[:, 0], expected, atol=1e-4
    )


@given(st.floats(-40, 40))
def test_standing_off_centre_does_not_change_the_input(degrees):
    pose = np.random.default_rng(0).normal((0, 0, 3), 0.3, (1, len(JOINTS), 3))
    pose[0, 4] = np.nan
    aside = pose @ Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    scores = np.full((1, len(JOINTS)), 0.8)
    assert View.of(aside, scores).features == pytest.approx(
        View.of(pose, scores).features, abs=1e-5
    )
