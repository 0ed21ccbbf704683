"""A graph as GraphML, for Gephi, yEd and the like."""

from __future__ import annotations

import io
from typing import Any

import networkx as nx

from bdog_graph.apps.views.pages import legible
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Evidence


def graph_ml(graph: Blueprint) -> bytes:
    """GraphML has no lists, so attributes and evidence are a line each in one text."""
    network: Any = graph.to_networkx()
    for name, data in network.nodes(data=True):
        attributes = "\n".join(f"{key} = {value}" for key, value in data["attributes"].items())
        data.update(
            label=legible(name), attributes=legible(attributes), evidence=_lines(data["evidence"])
        )
    for _, _, data in network.edges(data=True):
        data.update(label=legible(data["label"]), evidence=_lines(data["evidence"]))
    numbered = nx.convert_node_labels_to_integers(network)
    # Parallel edges are numbered from 0 for each pair, and GraphML wants ids that are unique.
    for number, (_, _, data) in enumerate(numbered.edges(data=True)):
        data["id"] = f"e{number}"
    file = io.BytesIO()
    nx.write_graphml(numbered, file, edge_id_from_attribute="id")
    return file.getvalue()


def _lines(evidence: list[Evidence]) -> object:
    return legible(
        "\n".join(f"{note.text} ({note.author}, round {note.round})" for note in evidence)
    )
