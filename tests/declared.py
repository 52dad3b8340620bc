"""What each stage uses, read from its source."""

import ast

from ser.code import ROOT, source_files

GROUPS = ["is10", "mfcc", "egemaps", "whisper", "vggish", "soundnet"]


def code_of(stage):
    """The stage's files, with a folder standing for all that it holds."""
    files = source_files(f"stages.{stage}")
    own = []
    if stage == "extract":
        own = ["ser/features/${item}.py"]
        for group in GROUPS:
            files |= source_files(f"ser.features.{group}") - {ROOT / f"ser/features/{group}.py"}
    elif stage == "report":
        own = ["ser/report/templates"]
    elif ROOT / "ser/features/registry.py" in files:  # It imports any group by name.
        files |= source_files(*(f"ser.features.{p.stem}" for p in ROOT.glob("ser/features/*.py")))
    folders = {path.parent for path in files} - {ROOT / "ser", ROOT / "stages"}
    for folder in folders:
        if (inside := set(folder.glob("*.py"))) <= files:
            files = files - inside | {folder}
    names = sorted(path.relative_to(ROOT).as_posix() for path in files)
    own = [name for name in own if name.rpartition("/")[0] not in names]
    return sorted(names, key=lambda name: not name.startswith("stages/")) + own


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
