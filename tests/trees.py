"""Miniature copies of the public data sets' official layouts."""

import itertools

import cv2

from tests.making import MOTIONS, scene, write

SEEDS = itertools.count()


def clip(path, number, seconds=0.4):
    frames = scene(list(MOTIONS)[number], next(SEEDS), seconds=seconds, size=32)
    if path.suffix:
        return write(path, frames, codec="mpeg1video" if path.suffix == ".mpg" else "mpeg4")
    path.mkdir(parents=True)
    for i, frame in enumerate(frames):
        cv2.imwrite(str(path / f"img{i:04}.jpg"), frame)
    return path


def text(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode())


def ucf101(root):
    names = {}
    for (number, label), group in itertools.product(enumerate(["Biking", "HandstandPushups"]), (1, 2, 3)):
        name = f"{label}/v_{label.replace('stand', 'Stand')}_g0{group}_c01.avi"
        names[name] = number, group
        clip(root / "UCF101" / f"v_{label}_g0{group}_c01.avi", number)
    for split in (1, 2, 3):
        text(
            root / f"ucfTrainTestlist/trainlist0{split}.txt",
            [f"{n} {c + 1}" for n, (c, g) in names.items() if g != split],
        )
        text(root / f"ucfTrainTestlist/testlist0{split}.txt", [n for n, (_, g) in names.items() if g == split])


def hmdb51(root):
    for number, label in enumerate(["brush_hair", "wave"]):
        names = [f"-Film_[{group}]!_{label}_u_nm_np1_fr_med_0.avi" for group in range(4)]
        for name in names:
            clip(root / "hmdb51_org" / label / name, number)
        for split in (1, 2, 3):
            tags = [0, *(2 if group == split else 1 for group in (1, 2, 3))]
            lines = [f"{name} {tag} " for name, tag in zip(names, tags, strict=True)]
            text(root / f"testTrainMulti_7030_splits/{label}_test_split{split}.txt", lines)


def kth(root):
    lines = ["Training:   person11, 12", "", "person13_handclapping_d3\t*missing*"]
    for (number, label), person in itertools.product(enumerate(["boxing", "running"]), ("11", "12", "01", "02")):
        clip(root / label / f"person{person}_{label}_d1_uncomp.avi", number, 0.8)
        lines.append(f"person{person}_{label}_d1\t\tframes\t1-8, 11-20")
    text(root / "00sequences.txt", lines)


def ucf_sports(root):
    for number, label in enumerate(["Kicking-Front", "Kicking-Side", "Swing-SideAngle"]):
        clip(root / "ucf action" / label / "001" / "7608-9_70(2)151.avi", number)
        clip(root / "ucf action" / label / "001" / "jpeg", number)
        clip(root / "ucf action" / label / "002", number)


def ucf11(root):
    for (number, (label, stem)), group in itertools.product(
        enumerate([("diving", "diving"), ("walking", "walk_dog")]), "123"
    ):
        clip(root / "UCF11_updated_mpg" / label / f"v_{stem}_0{group}" / f"v_{stem}_0{group}_01.mpg", number)


def ut_interaction(root):
    for index, (sequence, number) in enumerate(itertools.product((1, 2, 3, 11, 12, 13), (0, 1))):
        clip(root / f"segmented_set{1 + sequence // 11}" / f"{index % 6}_{sequence}_{number}.avi", number)


def ixmas(root):
    for actor, (number, label) in itertools.product(
        ("alba", "amel", "clare", "pao"), enumerate(["01_check-watch", "07_walk", "11_point"])
    ):
        clip(root / f"{actor}1_{label}_cam0_frames_0001_0010.avi", number)


def ixmas_takes(root):
    for take in ("alba1", "amel2"):
        text(root / "truth" / f"{take}_truth.txt", [" ".join("0" * 3 + "1" * 4 + "7" * 3)])
        for camera in range(5):
            clip(root / take / f"{take}_png" / f"cam{camera}", 0)


def weizmann(root):
    for name in ("daria_walk", "daria_wave2", "lena_walk1", "lena_walk2", "lena_wave2"):
        clip(root / f"{name}.avi", "wave" in name)
