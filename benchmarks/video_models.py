"""Frozen X-CLIP and V-JEPA 2, as `transformers` runs them. Each gives a clip a few blocks of features."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from harrec.core.runtime import onednn_has
from harrec.extraction.framer import Framer
from harrec.perception.framing import Framing
from harrec.streams.views import CONVENTIONS
from harrec.video.reader import FileVideo

DTYPE = torch.bfloat16 if onednn_has("avx512_bf16") else torch.float32  # As harrec chooses.
torch.set_num_threads(1)  # Its threads spin while they wait, which would count against it as CPU time.


@dataclass(frozen=True)
class VideoModel:
    repository: str
    frames: int
    size: int
    blocks_of: Callable[[Any, torch.Tensor], list[torch.Tensor]]

    @functools.cached_property
    def network(self) -> Any:
        return transformers.AutoModel.from_pretrained(self.repository, dtype=DTYPE).eval()

    def features(self, path: Path) -> dict[str, np.ndarray]:
        """It sees what harrec's streams do: frames from all of the clip, zoomed and brightened where that is needed."""
        video, framer = FileVideo(path), Framer(Framing(self.size, keeps_aspect=False, zooms=True, brightens=True))
        spread = ((np.arange(self.frames) + 0.5) * len(video.times) / self.frames).astype(int)
        numbers, places = np.unique(spread, return_inverse=True)
        frames = framer.join([framer(picture) for picture in video.pictures(numbers)])[places]
        pixels = torch.tensor(CONVENTIONS["huggingface"](frames), dtype=DTYPE).permute(0, 3, 1, 2)[None]
        with torch.inference_mode():
            blocks = self.blocks_of(self.network, pixels)
        return {str(number): block.float().numpy() for number, block in enumerate(blocks)}


def xclip_blocks(network: Any, pixels: torch.Tensor) -> list[torch.Tensor]:
    """The video's embedding, and the mean of its frames' class tokens."""
    found = network.get_video_features(pixel_values=pixels)
    return [found.pooler_output[0], found.last_hidden_state[:, 0].float().mean(0)]


def vjepa_blocks(network: Any, pixels: torch.Tensor) -> list[torch.Tensor]:
    """The mean token of layers 16, 20 and 24, and the deviation in layer 20."""
    layers = network(pixel_values_videos=pixels, skip_predictor=True, output_hidden_states=True).hidden_states
    early, middle, last = (layers[number][0].float() for number in (16, 20, 24))
    return [early.mean(0), middle.mean(0), last.mean(0), middle.std(0)]


MODELS = {
    "X-CLIP B/32": VideoModel("microsoft/xclip-base-patch32", 8, 224, xclip_blocks),
    "V-JEPA 2 ViT-L": VideoModel("facebook/vjepa2-vitl-fpc64-256", 16, 256, vjepa_blocks),
}
