"""I3D and ResNet-50 in PyTorch, as people usually write them. Weights are random: only their time is used."""

import functools
from collections.abc import Callable

import torch
from torch import nn

from harrec.networks.i3d import POOLS
from harrec.networks.widths import I3D_BLOCKS, RESNET_STAGES

RATE = 1e-9  # A training step updates the weights, but not so far that they overflow.


def unit(inputs: int, outputs: int, size: int, stride: int = 1, rank: int = 3, relu: bool = True) -> nn.Module:
    """Batch norm is left out, as if folded, which favours PyTorch."""
    convolution = (nn.Conv3d if rank == 3 else nn.Conv2d)(inputs, outputs, size, stride, size // 2)
    return nn.Sequential(convolution, nn.ReLU(inplace=True)) if relu else convolution


def pool(size: tuple[int, ...], strides: tuple[int, ...]) -> nn.Module:
    return nn.MaxPool3d(size, strides, tuple((side - 1) // 2 for side in size))


class Branches(nn.Module):
    def __init__(self, join: Callable[[list[torch.Tensor]], torch.Tensor], *branches: nn.Module) -> None:
        super().__init__()
        self.join, self.branches = join, nn.ModuleList(branches)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.join([branch(x) for branch in self.branches])


def i3d() -> nn.Module:
    layers, inputs = [unit(3, 64, 7, 2), pool(*POOLS["Mixed_3b"]), unit(64, 64, 1), unit(64, 192, 3)], 192
    for name, (a, b1, b2, c1, c2, d) in I3D_BLOCKS.items():
        wide = [nn.Sequential(unit(inputs, first, 1), unit(first, second, 3)) for first, second in ((b1, b2), (c1, c2))]
        pooled = nn.Sequential(pool((3, 3, 3), (1, 1, 1)), unit(inputs, d, 1))
        layers += [pool(*POOLS[name])] if name in POOLS else []
        layers.append(Branches(functools.partial(torch.cat, dim=1), unit(inputs, a, 1), *wide, pooled))
        inputs = a + b2 + c2 + d
    return nn.Sequential(*layers)


def resnet() -> nn.Module:
    layers, inputs = [unit(3, 64, 7, 2, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, (width, blocks) in enumerate(RESNET_STAGES):
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            body = (
                unit(inputs, width, 1, 1, 2),
                unit(width, width, 3, stride, 2),
                unit(width, 4 * width, 1, 1, 2, False),
            )
            shortcut = nn.Identity() if block else unit(inputs, 4 * width, 1, stride, 2, False)
            layers.append(Branches(lambda pair: pair[0].add_(pair[1]).relu_(), nn.Sequential(*body), shortcut))
            inputs = 4 * width
    return nn.Sequential(*layers)


def settings(
    make: Callable[[], nn.Module], shape: tuple[int, ...], train: bool, device: str = "cpu", bfloat16: bool = False
) -> dict[str, Callable[[], object]]:
    """One call for each setting worth trying: both memory layouts and, on a GPU, compiled too."""
    last = torch.channels_last_3d if len(shape) == 5 else torch.channels_last

    def step(model: nn.Module, optimizer: torch.optim.SGD, x: torch.Tensor) -> float:
        with torch.set_grad_enabled(train), torch.autocast(device, torch.bfloat16, bfloat16):
            loss = model(x).float().mean()
        if train:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    calls = {}
    for name, layout in (("PyTorch", torch.contiguous_format), ("PyTorch channels last", last)):
        model, x = make().to(device, memory_format=layout), torch.randn(shape).to(device, memory_format=layout)
        optimizer = torch.optim.SGD(model.parameters(), RATE)
        calls[name] = functools.partial(step, model, optimizer, x)
    if device == "cuda":
        torch.backends.cudnn.benchmark = True
        calls["PyTorch compiled"] = functools.partial(step, torch.compile(model), optimizer, x)
    return calls
