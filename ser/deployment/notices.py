"""The card and the licences of a packed bundle."""

from importlib.metadata import distribution
from pathlib import Path

from ser.bundle.encoders import encoder_lines
from ser.bundle.storage import CARD, Bundle
from ser.core.text import markdown_text
from ser.features.base import FeatureGroup

LICENCES, ONNX = "LICENSES.txt", "model.onnx"
PACKED_TITLE, ONNX_TITLE = "## Packed", "## ONNX"
PACKED = (
    "This bundle is packed: it holds all the weights that it uses, and needs no download. "
    f"{LICENCES} has their terms. Keep it with them."
)
RULE = f"\n\n{'-' * 80}\n\n"


def packed_card(source: Path, bundle: Bundle, groups: dict[str, FeatureGroup], onnx: bool) -> str:
    """The source's card, which cannot be made again without the training data, and more."""
    card = _text(source / CARD) or f"# Speech emotion model: {bundle.system}"
    blocks = [card.partition(f"\n{ONNX_TITLE}\n")[0].rstrip()]
    if f"\n{PACKED_TITLE}\n" not in card:
        lines = [PACKED]
        if "\n- Encoder: " not in card:  # Cards of earlier formats do not name it.
            lines += map(markdown_text, encoder_lines(groups.values()))
        blocks += [PACKED_TITLE, "\n".join(f"- {line}" for line in lines)]
    if onnx:
        blocks += [ONNX_TITLE, "\n".join(f"- {markdown_text(line)}" for line in _ports(bundle))]
    return "\n\n".join(blocks) + "\n"


def licences(source: Path, bundle: Bundle, groups: dict[str, FeatureGroup], onnx: bool) -> str:
    """A packed source's are kept, as its weights no longer know where they came from."""
    if bundle.packed and (earlier := _text(source / LICENCES)):
        texts = earlier.split(RULE)
    else:
        texts = [f"The model's own terms, from its training data, are in {CARD}."]
        texts += [group.licence_text() for group in groups.values()]
    if onnx:
        notice = distribution("silero-vad").read_text("licenses/LICENSE")
        texts.append(f"The speech detector in {ONNX} has Silero VAD's weights.\n\n{notice}")
    return RULE.join(dict.fromkeys(text.strip() for text in texts if text)) + "\n"


def _ports(bundle: Bundle) -> list[str]:
    lines = [f"{ONNX} needs only onnxruntime. Its input, audio, is one utterance: float32, 16 kHz."]
    if bundle.classes:
        lines.append(f"probabilities: {', '.join(bundle.classes)}, in this order.")
    if bundle.ratings:
        lines.append(f"ratings, rating_intervals: {', '.join(bundle.ratings)}, in this order.")
        lines.append("speech_seconds: if it is 0, the ratings mean nothing.")
    return lines


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
