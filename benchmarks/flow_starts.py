"""Which way of showing flow to the RGB weights is the better start for fine-tuning. Takes a scratch folder."""

import sys
from pathlib import Path

import harrec
from benchmarks.assets import asset, real_weights
from benchmarks.hard_sets import PUBLIC
from harrec.core.settings import FROM_RGB

SMALL = {"streams": "flow", "finetune": "all", "frame_size": 96, "clip_frames": 16, "epochs": 8, "flip": True}

if __name__ == "__main__":
    for name, folder in PUBLIC.items():
        for start in FROM_RGB:
            flags = real_weights() | SMALL | {"flow_weights": start, "protocol": "holdout", "export": False}
            run_dir = Path(sys.argv[1]) / f"{name} {start}"
            metrics = harrec.train(dataset=name, data_dir=asset(f"datasets/{folder}"), run_dir=run_dir, **flags).metrics
            loss = min(epoch["validation_loss"] for epoch in metrics["streams"]["flow"]["history"])
            print(f"== {name}, {start}: {metrics['top1']:.1%} of {metrics['clips']}; validation loss {loss:.2f}")
