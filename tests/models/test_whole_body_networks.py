import numpy as np
import pytest
import torch
from scipy.sparse import coo_array, csgraph

from kinpose.models.wholebody.graph import GraphHead, NonLocal, SemanticConv, gaussians, soft_argmax
from kinpose.models.wholebody.points import EDGES, GROUPS, POINT_MIRROR, POINTS
from kinpose.models.wholebody.ssgcn import Ssgcn


def test_the_graph_is_one_piece_and_symmetric():
    graph = coo_array((np.ones(len(EDGES)), EDGES.T), shape=(len(POINTS),) * 2)
    assert csgraph.connected_components(graph, directed=False)[0] == 1
    assert set(map(frozenset, POINT_MIRROR[EDGES].tolist())) == set(map(frozenset, EDGES.tolist()))
    assert POINT_MIRROR[POINT_MIRROR].tolist() == list(range(133))
    assert len(GROUPS) == len(POINTS) == 133


def test_a_semantic_layer_weighs_a_node_and_its_neighbours_only():
    torch.manual_seed(0)
    layer, nodes = SemanticConv(np.array([(0, 1), (1, 2), (2, 3)]), 4, 5), torch.randn(1, 4, 4)
    torch.nn.init.normal_(layer.logits)
    before, own, after = layer.logits[1, :3].softmax(dim=0)
    expected = layer.own(own * nodes[0, 1]) + layer.neighbours(
        before * nodes[0, 0] + after * nodes[0, 2]
    )
    assert torch.allclose(layer(nodes)[0, 1], expected, atol=1e-6)


def test_the_non_local_layer_starts_as_nothing_and_computes_equation_7():
    torch.manual_seed(0)
    layer, nodes = NonLocal(6), torch.randn(1, 5, 6)
    assert torch.equal(layer(nodes), nodes)
    torch.nn.init.normal_(layer.back.weight)
    weights = torch.cat([layer.of_query.weight[0], layer.of_key.weight[0]])
    terms = [
        (weights @ torch.cat([layer.query(nodes[0, 2]), layer.key(other)])).relu()
        * layer.value(other)
        for other in nodes[0]
    ]
    assert torch.allclose(layer(nodes)[0, 2], nodes[0, 2] + layer.back(sum(terms) / 5), atol=1e-6)


def test_groups_reach_points_that_edges_alone_do_not():
    torch.manual_seed(0)
    nodes, moved = torch.zeros(2, 1, len(POINTS), 3)
    moved[0, POINTS.index("face_0")] = 5
    far = POINTS.index("face_10")  # ten edges along the jaw, and in the same group
    changes = [
        (head(moved) - head(nodes))[0, far].abs().max()
        for head in (GraphHead(3, 2, 16, groups).eval() for groups in (True, False))
    ]
    assert changes[0] > 0 == changes[1]


def test_heatmaps_decode_to_where_they_were_drawn():
    centres = torch.tensor([7.3, 20.0, 31.9])
    assert soft_argmax(gaussians(centres, 48, 1.5).log()) == pytest.approx(centres, abs=1e-3)


def test_the_papers_preset_has_its_size():
    pytest.importorskip("timm", reason="needs the paper extra")
    network = Ssgcn().eval()
    assert sum(each.numel() for each in network.parameters()) == pytest.approx(34.5e6, rel=0.02)
    cells, heatmaps = network(torch.zeros(1, 3, 256, 192))
    assert (cells.shape, heatmaps.shape) == ((1, 133, 2), (1, 133, 64, 48))
