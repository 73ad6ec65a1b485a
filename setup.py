"""Packaging. The dependencies are listed in requirements.txt."""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
REQUIREMENTS = [line.split("#")[0].strip() for line in (HERE / "requirements.txt").read_text().splitlines()]
VERSION = re.findall(r'__version__ = "(.+)"', (HERE / "harrec/__init__.py").read_text())[0]

setup(
    name="harrec",
    version=VERSION,
    description="Recognise human actions in video, from raw recordings or labelled clips to a deployed model.",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=[*find_packages(include=["harrec", "harrec.*"]), "harrec.published"],
    package_dir={"harrec.published": "data/published"},
    package_data={"": ["*.txt", "*.csv", "*.html", "*.css", "py.typed"], "harrec.app": ["page/*"]},
    install_requires=REQUIREMENTS,
    extras_require={
        "beam": ["apache-beam>=2.60"],
        "dev": [
            *("hypothesis", "import-linter", "ipykernel", "mypy", "nbclient", "onnx", "onnxruntime", "playwright"),
            *("pympi-ling", "pytest", "pytest-xdist", "ruff", "types-defusedxml"),
        ],
        "gpu": ["tensorflow[and-cuda]; sys_platform == 'linux'"],
        "onnx": ["onnx>=1.17"],
    },
    entry_points={"console_scripts": ["harrec=harrec.main:run"]},
)
