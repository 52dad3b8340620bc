"""Running a speech encoder with transformers' own classes, on one clip at a time."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ser.audio import RATE
from ser.compute.device import pick_device
from ser.errors import SerError
from ser.features.pretrained import Pretrained

SHORTEST = RATE // 10
WINDOW_SECONDS = 20
"""About the longest that these models were trained on. Attention's memory grows with its square."""
UNUSED = {"mask_time_prob": 0.0, "mask_feature_prob": 0.0, "add_adapter": False}
"""These leave out the masking of training and what follows the layers, which a file may lack."""


class Network:
    """The first `depth` layers. `name` starts each message."""

    def __init__(self, model: Pretrained, depth: int, precision: str, name: str) -> None:
        self.device = pick_device()
        self._idle: list[torch.nn.Module] = []
        try:
            with _quiet():
                self.preprocess, self._original = _load(model, depth, name)
            self._original.to(self.device)
            if precision == "bfloat16":
                for module in self._original.modules():
                    if isinstance(module, torch.nn.Linear):
                        _multiply_in_bfloat16(module)
            short, long = (self._layers(np.zeros(n * RATE // 2, np.float32)) for n in (1, 2))
        except SerError:
            raise
        # transformers' errors, from its settings' checks to a model's forward, share no base.
        except Exception as error:
            cause = " ".join(str(error).split()).partition(". ")[0][:300]
            raise SerError(
                f"{name} does not run as a speech encoder in transformers ({cause}). Upgrade "
                "transformers if the model is newer than it, or choose another model."
            ) from error
        layers, self.frames_a_second, width = long.shape
        if (layers, width) != (depth, model.config["hidden_size"]) or short.shape == long.shape:
            raise SerError(f"{name} gives no frames over time in each layer. Choose another model.")

    def means(self, samples: np.ndarray) -> np.ndarray:
        """Each layer's output, averaged over time, end to end."""
        means = [self._layers(window).mean(dim=1) for window in _windows(samples)]
        return torch.stack(means).mean(dim=0).flatten().cpu().numpy()

    def frames(self, samples: np.ndarray, frame_ms: int) -> np.ndarray:
        """The last layer's output, averaged over each `frame_ms`."""
        states = torch.cat([self._layers(window)[-1].clone() for window in _windows(samples)])
        runs = states.split(max(1, round(self.frames_a_second * frame_ms / 1000)))
        return torch.stack([run.mean(dim=0) for run in runs]).cpu().numpy()

    @torch.inference_mode()
    def _layers(self, window: np.ndarray) -> Tensor:
        """The shape is (layers, frames, width)."""
        # By default, w2v-BERT's feature extractor would fill up its last frame.
        inputs = self.preprocess(
            window, sampling_rate=RATE, pad_to_multiple_of=None, return_tensors="pt"
        ).to(self.device)
        with self._borrowed() as network:
            output = network(**inputs, output_hidden_states=True, return_dict=True)
        return torch.cat(output.hidden_states[1:])

    @contextmanager
    def _borrowed(self) -> Iterator[torch.nn.Module]:
        """Modules that no other thread is using, around the same weights.

        Some modules keep state in a pass: rotary position embeddings remember the clip's length.
        """
        try:
            network = self._idle.pop()
        except IndexError:
            tensors = [*self._original.parameters(), *self._original.buffers()]
            network = copy.deepcopy(self._original, {id(tensor): tensor for tensor in tensors})
        yield network
        self._idle.append(network)


def _windows(samples: np.ndarray) -> list[np.ndarray]:
    samples = np.pad(samples, (0, max(0, SHORTEST - len(samples))))
    return np.array_split(samples, math.ceil(len(samples) / (WINDOW_SECONDS * RATE)))


def _load(model: Pretrained, depth: int, name: str) -> tuple[Any, torch.nn.Module]:
    """The feature extractor and the encoder, without any head.

    transformers is handed the tensors, not the folder, where other files could send it to a
    pickle or to another model.
    """
    from transformers import MODEL_MAPPING, AutoConfig, AutoFeatureExtractor

    config = AutoConfig.from_pretrained(model.folder, trust_remote_code=False)
    config.update(UNUSED | {"num_hidden_layers": depth, "tie_last_hidden_states": False})
    network, loading = MODEL_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=model.state(),
        dtype=torch.float32,
        # Attention and kernels are torch's. A model's settings could name code on the hub.
        attn_implementation=None,
        use_kernels=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    # transformers has filled these at random.
    if lacking := sorted({*loading["missing_keys"], *(k for k, *_ in loading["mismatched_keys"])}):
        raise SerError(
            f"{name} lacks {len(lacking)} of the weights that its config.json describes, such as "
            f"{lacking[0]}. Fetch the model again, or save it with `save_pretrained`."
        )
    preprocess = AutoFeatureExtractor.from_pretrained(
        model.folder, config=config, trust_remote_code=False
    )
    return preprocess, network.eval().requires_grad_(False)


def _multiply_in_bfloat16(layer: torch.nn.Linear) -> None:
    """Autocast would shorten the convolutions too, which triples the error.

    The float32 weights stay, as WavLM's attention reads them without calling the layer.
    """
    weights = [values.bfloat16() for values in layer.parameters()]
    layer.forward = lambda x: torch.nn.functional.linear(x.bfloat16(), *weights).float()  # type: ignore[assignment]


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers would show a bar, and warn of the head and the layers that are left out."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
