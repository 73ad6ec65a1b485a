"""The networks' tables of widths. They need no Keras."""

# Branch 0; branch 1's two widths; branch 2's two; branch 3.
I3D_BLOCKS = {
    "Mixed_3b": (64, 96, 128, 16, 32, 32),
    "Mixed_3c": (128, 128, 192, 32, 96, 64),
    "Mixed_4b": (192, 96, 208, 16, 48, 64),
    "Mixed_4c": (160, 112, 224, 24, 64, 64),
    "Mixed_4d": (128, 128, 256, 24, 64, 64),
    "Mixed_4e": (112, 144, 288, 32, 64, 64),
    "Mixed_4f": (256, 160, 320, 32, 128, 128),
    "Mixed_5b": (256, 160, 320, 32, 128, 128),
    "Mixed_5c": (384, 192, 384, 48, 128, 128),
}
RESNET_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))  # The narrow width and the number of blocks.
RESNET_GAP, RESNET_FC = 2048, 1000


def scaled(channels: int, width: float) -> int:
    """The channels that a layer has in a network of this share of the full width."""
    return max(4, round(channels * width))


def i3d_outputs(block: str, width: float) -> int:
    first, _, second, _, third, fourth = (scaled(channels, width) for channels in I3D_BLOCKS[block])
    return first + second + third + fourth
