"""Clusters as a network of their members, in GraphML, which Cytoscape and Gephi open."""

from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from patternfold.core.chunks import present_means, unit_rows
from patternfold.core.errors import InputError
from patternfold.core.ids import short_names
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.tsv import escape

_PARTNERS, _HUBS = (
    5,
    100,
)  # Each member is joined to so many of its cluster's hubs. All pairs make a hairball.
_MOST_CLUSTERS, _MOST_COLS = 1000, 20_000
_KEYS = {
    "node": {
        "name": "string",
        "gene_id": "string",
        "cluster": "int",
        "correlation": "double",
        "factor": "double",
    },
    "edge": {"weight": "double", "edge_cluster": "int"},
}


def write_graphml(file: IO[bytes], clusters: ClusterSequence) -> None:
    """A row is one node, of the first cluster that holds it. An edge's weight is Pearson's correlation."""
    if len(clusters) > _MOST_CLUSTERS:
        raise InputError(f"{len(clusters):,} clusters are too many for a network; take the best with top()")
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for owner, keys in _KEYS.items():
        for key, kind in keys.items():
            ElementTree.SubElement(
                root, "key", {"id": key, "for": owner, "attr.name": key, "attr.type": kind}
            )
    graph = ElementTree.SubElement(root, "graph", edgedefault="undirected")
    matrix, nodes, edges = clusters.matrix, dict[int, Any](), dict[Any, Any]()
    for number, cluster in enumerate(clusters):
        rows, order = cluster.hubs, cluster.hub_order
        figures = cluster.correlations[order].tolist(), cluster.factors[order].tolist()
        for row, name, *own in zip(rows.tolist(), short_names(matrix, rows), *figures, strict=True):
            nodes.setdefault(row, (escape(name), escape(matrix.row_names[row]), number, *own))
        cols = slice(None, None, 1 + matrix.shape[1] // _MOST_COLS) if cluster.is_of_cells else cluster.cols
        values = matrix.block(rows, cols)
        units = unit_rows(np.nan_to_num(values - present_means(values, axis=1)[:, None]))
        correlations = units @ units[:_HUBS].T
        for place, nearest in enumerate(np.argsort(-np.abs(correlations), axis=1)[:, : _PARTNERS + 1]):
            for other in nearest[nearest != place]:
                edges.setdefault(
                    tuple(sorted(rows[[place, other]])), (float(correlations[place, other]), number)
                )
    entries = [("node", {"id": f"n{row}"}, data) for row, data in nodes.items()]
    entries += [("edge", {"source": f"n{a}", "target": f"n{b}"}, data) for (a, b), data in edges.items()]
    for owner, attributes, data in entries:
        element = ElementTree.SubElement(graph, owner, attributes)
        for key, value in zip(_KEYS[owner], data, strict=True):
            ElementTree.SubElement(element, "data", key=key).text = str(value)
    ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)
