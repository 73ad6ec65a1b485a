"""Who made each public data set, on what terms, and where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.data.listing import Listing

NO_TERMS = "None known to us; see the publisher's page."
KTH = "https://www.csc.kth.se/cvap/actions"
KTH_SHA1 = {
    "walking": "a3e81537271a0ab4576591774baa38c2d97b7e3a",
    "jogging": "21943bdbcef9dad106db0d74661e49eaeaa15a25",
    "running": "da83bb313edfd4455fffdda6263696fa10d43c6f",
    "boxing": "adb36ed9c29c846d44d2ba15f348bd115c951bbd",
    "handwaving": "0792f7cd69f7f895a205c08ac212ddaa7177e370",
    "handclapping": "d3b81261aa822ef63d0d1523f945bfaff27814d2",
}
HMDB = "https://huggingface.co/datasets/Serrelab/hmdb51/resolve/1f1e6df3fccdfe34a230e60c00a799b82905b35f"
HMDB_SHA256 = {
    "test_train_splits.rar": "229c94f845720d01eb3946d39f39292ea962d50a18136484aa47c1eba251d2b7",
    "hmdb51_org.rar": "9e714a0d8b76104d76e932764a7ca636f929fff66279cda3f2e326fa912a328e",
}
IXMAS = "http://4drepository.inrialpes.fr/data-4d/ixmas"
IXMAS_ACTORS = ("alba", "amel", "andreas", "chiara", "clare", "daniel", "florian", "hedlena", "julien", "nicolas")
UT = "http://cvrc.ece.utexas.edu/SDHA2010/videos/competition_1"
WEIZMANN = "https://www.wisdom.weizmann.ac.il/~vision/VideoAnalysis/Demos/SpaceTimeActions/DB"


@dataclass(frozen=True)
class Published:
    read: Callable[[Path, Settings], Listing]
    clips: int | None  # How many the reader should find, where no official list names them.
    credit: str
    terms: str
    files: dict[str, str | None]  # URL to checksum.


CATALOG = {
    "ucf101": Published(
        layouts.read_ucf101,
        None,
        "UCF-101: Soomro, Zamir and Shah, CRCV-TR-12-01, 2012.",
        NO_TERMS,
        {
            "https://www.crcv.ucf.edu/data/UCF101/UCF101TrainTestSplits-RecognitionTask.zip": (
                "sha256:5c0d1a53b8ed364a2ac830a73f405e51bece7d98ce1254fd19ed4a36b224bd27"
            ),
            "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip": (
                "sha256:dabf56f573cd19c79e096563529fec8126a2a34e18e10c72eb621dd687532b0d"
            ),
        },
    ),
    "hmdb51": Published(
        layouts.read_hmdb51,
        None,
        "HMDB-51: Kuehne, Jhuang, Garrote, Poggio and Serre, ICCV 2011.",
        "CC BY 4.0.",
        {f"{HMDB}/{name}": f"sha256:{sha256}" for name, sha256 in HMDB_SHA256.items()},
    ),
    "kth": Published(
        layouts.read_kth,
        None,
        "KTH: Schuldt, Laptev and Caputo, ICPR 2004.",
        "Non-commercial use; cite the paper.",
        {f"{KTH}/00sequences.txt": None, **{f"{KTH}/{name}.zip": f"sha1:{sha1}" for name, sha1 in KTH_SHA1.items()}},
    ),
    "ucf_sports": Published(
        layouts.read_ucf_sports,
        150,
        "UCF Sports: Rodriguez, Ahmed and Shah, CVPR 2008. Footage from BBC Motion Gallery and GettyImages.",
        NO_TERMS,
        {"https://www.crcv.ucf.edu/data/ucf_sports_actions.zip": None},
    ),
    "ucf11": Published(
        layouts.read_ucf11,
        1600,
        "UCF11: Liu, Luo and Shah, CVPR 2009.",
        "Non-commercial research only; YouTube's terms apply.",
        {"https://www.crcv.ucf.edu/data/UCF11_updated_mpg.rar": None},
    ),
    "ut_interaction": Published(
        layouts.read_ut_interaction,
        120,
        "UT-Interaction: Ryoo and Aggarwal, ICPR contest on Semantic Description of Human Activities, 2010.",
        NO_TERMS,
        {f"{UT}/ut-interaction_segmented_set{n}.zip": None for n in (1, 2)},
    ),
    "ixmas": Published(
        layouts.read_ixmas,
        None,
        "IXMAS: Weinland, Ronfard and Boyer, CVIU 104, 2006.",
        NO_TERMS,
        {
            f"{IXMAS}/data/truth.txt.tgz": None,
            **{f"{IXMAS}/{actor}{n}/{actor}{n}.pictures.tgz": None for actor in IXMAS_ACTORS for n in (1, 2, 3)},
        },
    ),
    "weizmann": Published(
        layouts.read_weizmann,
        93,
        "Weizmann: Blank, Gorelick, Shechtman, Irani and Basri, ICCV 2005.",
        NO_TERMS,
        {f"{WEIZMANN}/{name}.zip": None for name in layouts.WEIZMANN_CLASSES},
    ),
}
