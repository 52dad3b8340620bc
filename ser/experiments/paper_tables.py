"""Each paper's comparisons, as lists of parameter changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

PAPERS_CHAIN = (
    "branches.squash=false", "branches.components=0", "finetune.noise=0",
    "finetune.weigh_groups=false", "finetune.learning_rate=0.001", "fusion.noise=0",
    "fusion.layers=[256,256,1024]",
)  # fmt: skip


@dataclass(frozen=True)
class Row:
    """One experiment. The rows of a table are each tested against its first."""

    title: str = field(compare=False)  # Rows with the same changes are run once.
    system: str
    changes: tuple[str, ...] = ()


def study_tables(name: str, groups: Sequence[str]) -> dict[str, list[Row]]:
    def row(title: str, *changes: str) -> Row:
        return Row(title, "fusion", changes)

    fusion = {
        "Classifiers": [
            row("SVM"),
            row("KNN", "svm.classifier=knn"),
            row("Logistic regression", "svm.classifier=logistic"),
            row("Random forest", "svm.classifier=forest"),
        ],
        "Recipes": [row("This project's"), row("The paper's", *PAPERS_CHAIN)],
        "Each group alone, through its branch": [
            row("All groups, fused"),
            *(row(name, f"features.groups=[{name}]", "fusion.layers=[]") for name in groups),
        ],
        "Ablations": [
            row("DAE"),
            row("AE", "pretrain.kind=ae"),
            row("SHLA", "pretrain.kind=shla"),
            row("No pretraining", "pretrain.kind=none"),
            row("No unification", "branches.enabled=false"),
            row("No fusion network", "fusion.layers=[]"),
            Row("Neither: the baseline", "baseline"),
        ],
    }
    variants = [
        Row("SCBAMM", "scbamm"),
        Row("SCBAM", "scbamm", ("scbamm.variant=scbam",)),
        Row("CBAM", "scbamm", ("scbamm.variant=cbam",)),
        Row("SCBAMM on Whisper frames", "scbamm", ("scbamm.input=whisper",)),
    ]
    best = [Row("best", "best"), Row("best, adapted", "best", ("best.adapt=true",))]
    return {"fusion": fusion, "scbamm": {"Variants": variants}, "best": {"Best": best}}[name]


FIXED = {
    "fusion": ("svm.classifier=svm", "pretrain.kind=dae", "branches.enabled=true"),
    "scbamm": ("scbamm.variant=scbamm", "scbamm.input=frames"),
    "best": ("best.adapt=false",),
}
"""What the first rows' titles promise, whatever an earlier experiment left in params.yaml."""
