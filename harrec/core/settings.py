"""What a run is asked to do. Each field is a flag, and a keyword of `harrec.train`."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

from harrec.core.coco import COCO_CLASSES
from harrec.core.errors import HarrecError, suggest
from harrec.core.fields import convert, option

HUB_HANDLE = "https://tfhub.dev/deepmind/i3d-kinetics-400/1"
DEMOS = ("demo", "demo_recordings")
DATASETS = ("folders", *DEMOS, "ucf101", "hmdb51", "kth", "ucf_sports", "ucf11", "ut_interaction", "ixmas", "weizmann")
PAPER1_STREAMS, PAPER2_STREAMS = ("rgb", "flow"), ("resnet",)
STREAMS = (*PAPER1_STREAMS, *PAPER2_STREAMS)
USUAL_ALPHA = 0.1  # Paper 1's best.
OWN_SOLVERS = ("tvl1", "tvl1_quick")  # They are graphs, so they can be exported.
FROM_RGB = ("from_rgb", "from_rgb_grey")  # The second is only for runs that began with it.
I3D_BLOCKS = tuple(f"Mixed_{name}" for name in ("3b", "3c", "4b", "4c", "4d", "4e", "4f", "5b", "5c"))
CLASSIFIERS = ("fine_knn", "weighted_knn", "linear_discriminant", "quadratic_svm", "cubic_svm", "medium_gaussian_svm")
VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable", "dog"),
    *("horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
# The settings that may name a file or folder.
PATHS = (
    *("dataset", "data_dir", "run_dir", "cache_dir"),
    *("rgb_weights", "flow_weights", "resnet_weights", "segmenter", "detector_weights"),
)

# What a demo changes, unless the user says otherwise: small networks that need no download.
DEMO = {
    **dict.fromkeys(("rgb_weights", "flow_weights", "resnet_weights"), "none"),
    "segmenter": "motion",
    "frame_size": 64,
    "clip_frames": 16,
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """Build one with `Settings.create`, which converts and checks the values."""

    dataset: str = option(
        "folders", "data", f"A manifest, an annotation file or a folder of them, or one of {', '.join(DATASETS)}."
    )
    data_dir: str = option("", "data", "The folder that holds the clips.")
    tiers: tuple[str, ...] = option((), "data", "Which tiers or attributes of an annotation file hold the labels.")
    learn_from: str = option(
        "auto",
        "data",
        "Take annotations as timelines or as clips; auto: timelines, if a file has several.",
        choices=("auto", "recordings", "clips"),
    )
    annotated: str = option(
        "auto",
        "data",
        "throughout: time between annotations is background; partly: it is left out; auto: as the file shows.",
        choices=("auto", "throughout", "partly"),
    )
    group_pattern: str = option("", "data", "A regular expression whose first group names the person or recording.")
    protocol: str = option(
        "auto", "data", "How to split the clips.", choices=("auto", "leave_one_group_out", "holdout", "random_frames")
    )
    folds: int = option(5, "data", "How many folds --protocol=auto makes of your own clips.", between=(2, 100))
    splits: tuple[str, ...] = option((), "data", "Run only these of the protocol's splits, by name. Default: all.")
    class_set: str = option(
        "standard", "data", "Which classes of UCF Sports and IXMAS to use.", choices=("standard", "paper2")
    )
    download: bool = option(False, "data", "Fetch a public data set into --data_dir.")
    skip_unreadable: bool = option(False, "data", "Leave out clips that are missing or unreadable, and list them.")

    run_dir: str = option("", "folder", "The run folder.")
    overwrite: bool = option(False, "run", "Replace a run that had other settings or data.")
    trusted_network: bool = option(
        False, "run", "Train on the hosts in TF_CONFIG. Each opens a port through which anyone can run code."
    )
    cache_dir: str = option(
        "", "cache", "Where flow, masks, features and downloads are kept. Default: ~/.cache/harrec."
    )
    cache_limit_gb: float = option(-1.0, "cache", "The cache's limit; -1: what the disk can spare.", between=(-1, 1e6))
    precision: str = option(
        "auto", "precision", "The networks' number format.", choices=("auto", "float32", "bfloat16", "float16")
    )

    streams: tuple[str, ...] = option(PAPER1_STREAMS, "model", "The streams to fuse.", choices=STREAMS)
    rgb_weights: str = option(HUB_HANDLE, "rgb", "A TF-Hub handle, a DeepMind checkpoint's name, a folder, or none.")
    flow_weights: str = option("from_rgb", "model", "from_rgb, a DeepMind checkpoint's name, a folder, or none.")
    resnet_weights: str = option("microsoft/resnet-50", "model", "A Hugging Face name, keras, a file, or none.")
    width: float = option(1.0, "model", "The share of its channels that a network without weights keeps.", (0.05, 1))
    clip_frames: int = option(32, "model", "How many frames I3D sees at once.", between=(9, 256))
    sample_fps: float = option(0.0, "model", "Frames a second for I3D; 0: spread over the clip.", between=(0, 240))
    frame_size: int = option(224, "model", "The side of the networks' input, in pixels.", between=(32, 512))
    framing: str = option(
        "whole", "model", "Squeeze the whole frame in, or crop it as paper 1 does.", choices=("whole", "crop")
    )
    crop: tuple[float, ...] = option((), "model", "A region to keep: left,top,right,bottom, each 0 to 1.", (0, 1))
    zoom: bool | None = option(None, "model", "Close in on small action and drop borders; auto: for frozen I3D.")
    brighten: bool | None = option(None, "model", "Lift the exposure of dark footage; auto: for frozen I3D.")
    subjects: str = option(
        "scene", "model", "One answer for the whole picture, or one for each person.", choices=("scene", "people")
    )
    subject_class: str = option("person", "model", "What --subjects=people follows: a COCO class, such as dog.")
    detector_weights: str = option("facebook/detr-resnet-50", "model", "DETR: a Hugging Face name, or a file.")
    flow: str = option("tvl1", "model", "The optical flow solver.", choices=(*OWN_SOLVERS, "opencv", "dis"))
    segmenter: str = option("deeplab", "model", "Foreground masks: deeplab, a .tflite file, motion, or none.")
    mask_classes: tuple[str, ...] = option((), "model", "DeepLab's foreground. Default: all.", choices=VOC_CLASSES)
    alpha: float | None = option(
        None, "model", "How much flow is enhanced inside the masks; auto: 0.1, or 0 for frozen flow weights.", (0, 1)
    )

    frames_per_clip: int = option(16, "resnet", "How many frames the ResNet stream takes; 0: all.", between=(0, 10_000))
    frame_span: str = option(
        "auto", "resnet", "Which of those frames vote; auto: by validation.", choices=("auto", "whole", "middle")
    )
    contrast: str = option(
        "none", "resnet", "Paper 2's contrast step.", choices=("none", "global", "local", "combined")
    )
    equalize: bool = option(False, "resnet", "Equalise each frame's histogram.")
    cca_regularization: float = option(0.9, "resnet", "CCA's shrinkage; 0: none.", between=(0, 1))
    cca_components: int = option(0, "resnet", "The most canonical pairs; 0: three for four clips.", (0, 1000))
    cca_fusion: str = option("concat", "resnet", "How CCA joins its two halves.", choices=("concat", "sum"))
    selection: str = option(
        "cautious",
        "resnet",
        "Drop features by entropy: if the gain is clear, for any gain, or never.",
        choices=("cautious", "best", "none"),
    )
    classifier: str = option("auto", "resnet", "auto: the best on validation data.", choices=("auto", *CLASSIFIERS))
    ablation: bool = option(False, "resnet", "Also score GAP, FC, their concatenation and CCA on their own.")

    finetune: str = option("head", "training", "What to train.", choices=("head", *I3D_BLOCKS, "all"))
    epochs: int = option(20, "training", "The most passes over the clips when fine-tuning.", between=(1, 10_000))
    batch_size: int = option(8, "training", "Examples that go through the network at once.", between=(1, 4096))
    accumulate: int = option(1, "training", "Batches whose gradients make one update.", between=(1, 1024))
    learning_rate: float = option(0.01, "training", "The schedule's peak rate.", between=(1e-8, 10))
    patience: int = option(8, "training", "Stop after this many epochs without a gain; 0: never.", (0, 10_000))
    class_weighting: bool = option(True, "training", "Give each class the same total weight in training.")
    flip: bool | None = option(None, "training", "Learn from mirrored clips too; auto: unless left and right matter.")
    fusion: str = option(
        "fitted",
        "training",
        "The streams' weights: fitted to validation clips, their accuracies there (paper 1), or equal.",
        choices=("fitted", "weighted", "average"),
    )
    fusion_scores: str = option(
        "probabilities", "training", "What weighted and average fusion add.", choices=("probabilities", "logits")
    )
    background_class: str = option("", "training", "Your class of clips that show no action; reported as unknown.")
    seed: int = option(0, "training", "Fixes the splits, the initial weights and the augmentation.", (0, 2**31 - 1))

    export: bool = option(True, "training", "Write saved_model/ at the end.")
    xla: bool = option(True, "export", "Give the SavedModel further signatures that are quicker, but need XLA.")

    @classmethod
    def create(cls, **given: Any) -> "Settings":
        """Takes values as typed on the command line or in Python."""
        values = convert(cls, given)
        if values.get("dataset", "").casefold() in DATASETS:
            values["dataset"] = values["dataset"].casefold()
        if values.get("dataset") in DEMOS:
            values = DEMO | {"run_dir": f"runs/{values['dataset']}"} | values
        settings = cls(**values)
        settings._check()
        return settings

    def replace(self, **changes: Any) -> "Settings":
        return self.create(**self.as_dict() | changes)

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @property
    def cache(self) -> Path:
        """The cache folder: the flag's, or the user's."""
        default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "harrec"
        return Path(self.cache_dir or default).expanduser()

    @property
    def tunes_i3d(self) -> bool:
        return self.finetune != "head"

    @property
    def tunes_resnet(self) -> bool:
        """The blocks that --finetune can name are I3D's."""
        return self.finetune == "all"

    @property
    def fine_tunes(self) -> bool:
        """Whether any stream's network is trained."""
        return self.tunes_resnet if self.streams == PAPER2_STREAMS else self.tunes_i3d

    @property
    def is_frozen_i3d(self) -> bool:
        return not self.tunes_i3d and set(self.streams) <= set(PAPER1_STREAMS)

    @property
    def zooms(self) -> bool:
        """A user's --crop, or a person's own view, is taken as it is."""
        if self.zoom is not None:
            return self.zoom
        return self._adapts_to_footage and not self.crop and self.subjects == "scene"

    @property
    def brightens(self) -> bool:
        return self._adapts_to_footage if self.brighten is None else self.brighten

    @property
    def _adapts_to_footage(self) -> bool:
        """The papers' recipes, and networks that are fine-tuned, see the frames as they are."""
        return self.framing == "whole" and not self.tunes_i3d and self.streams != PAPER2_STREAMS

    @property
    def has_published_flow(self) -> bool:
        """Whether the flow stream starts from weights that were trained on flow, as DeepMind's were."""
        return self.flow_weights not in (*FROM_RGB, "none")

    @property
    def enhancement(self) -> float:
        """Equation 1's alpha. Weights that were trained on plain flow, and stay frozen, get plain flow."""
        if self.alpha is not None:
            return self.alpha
        return 0.0 if self.has_published_flow and not self.tunes_i3d else USUAL_ALPHA

    def require_exportable(self) -> None:
        if "flow" in self.streams and self.flow not in OWN_SOLVERS:
            raise HarrecError(
                f"--flow={self.flow} runs in OpenCV, so it cannot be exported. Use --flow=tvl1, or train "
                "with --noexport."
            )

    def _check(self) -> None:
        if self.dataset not in DATASETS and not (Path(self.dataset).suffix or Path(self.dataset).is_dir()):
            raise HarrecError(
                f"--dataset={self.dataset} is neither a file nor one of {', '.join(DATASETS)}."
                f"{suggest(self.dataset, DATASETS) or ' A folder of clips goes in --data_dir.'}"
            )
        if not self.streams or len(set(self.streams)) < len(self.streams):
            raise HarrecError(f"--streams must name at least one of {', '.join(STREAMS)}, each once.")
        if self.protocol == "random_frames" and self.streams != PAPER2_STREAMS:
            raise HarrecError("--protocol=random_frames splits single frames, so it needs --streams=resnet.")
        if self.learn_from == "recordings" and not self.is_frozen_i3d:
            raise HarrecError(
                "Recordings are learnt from with frozen I3D streams. Drop --finetune and resnet, or --learn_from."
            )
        if self.crop and not (len(self.crop) == 4 and self.crop[0] < self.crop[2] and self.crop[1] < self.crop[3]):
            raise HarrecError("--crop takes left,top,right,bottom as shares of the frame, such as 0,0,0.5,1.")
        if self.zoom and (self.crop or self.framing == "crop" or self.subjects == "people"):
            raise HarrecError("--zoom chooses its own window. Drop it, or --crop, --framing=crop and --subjects.")
        if self.subjects == "people" and self.crop:
            raise HarrecError("--subjects=people crops the picture round each person. Drop --crop.")
        if self.subject_class not in COCO_CLASSES:
            hint = suggest(self.subject_class, COCO_CLASSES) or f" These are: {', '.join(COCO_CLASSES)}."
            raise HarrecError(f"--subject_class={self.subject_class} is not a COCO class.{hint}")
        if self.subject_class != "person" and self.subjects != "people":
            raise HarrecError(f"--subject_class={self.subject_class} needs --subjects=people. Add it.")
        if self.mask_classes and self.segmenter in ("motion", "none"):
            raise HarrecError(f"--segmenter={self.segmenter} knows no classes. Drop --mask_classes, or use deeplab.")
        weights = {stream: getattr(self, f"{stream}_weights") for stream in self.streams}
        if self.width != 1 and any((self.rgb_weights if n in FROM_RGB else n) != "none" for n in weights.values()):
            raise HarrecError("Published weights fit the full network only. Set --width=1, or the weights to none.")
        try:
            if self.group_pattern and not re.compile(self.group_pattern).groups:
                raise re.error("it has no group")
        except re.error as error:
            raise HarrecError(
                f"--group_pattern={self.group_pattern} cannot be used: {error}. "
                r"Put the person or recording in parentheses, as in 'person(\d+)'."
            ) from error
