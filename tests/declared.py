"""The parameters that each stage uses, read from its source."""

import ast

from ser.code import ROOT


def params_of(stage):
    """Each `params.a` or `params.a.b` that the stage reads, less those inside another."""
    tree = ast.parse((ROOT / "stages" / f"{stage}.py").read_text())
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    read = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id == "params":
            while isinstance(parents[node], ast.Attribute | ast.Subscript):
                node = parents[node]
            if isinstance(parents[node], ast.Call) and parents[node].func is node:
                node = node.value
            read.add(ast.unparse(node).removeprefix("params."))
    read = {name.replace(".options[name]", ".${item}").removesuffix("[key]") for name in read}
    read = {name.replace(".options['", ".").removesuffix("']") for name in read}
    # Declaring the whole of this one-value section also catches a misspelt name beside it.
    read = {name.replace("model.dropout", "model") for name in read}
    return {name for name in read if not any(name.startswith(f"{other}.") for other in read)}
