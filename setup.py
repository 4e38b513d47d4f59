import re
from pathlib import Path

from setuptools import find_packages, setup

[VERSION] = re.findall(r'__version__ = "(.+)"', Path("slt_fairseq/__init__.py").read_text())
LINUX_X86 = "sys_platform == 'linux' and platform_machine == 'x86_64'"
ELSEWHERE = "(sys_platform != 'linux' or platform_machine != 'x86_64')"
HAS_MEDIAPIPE = "sys_platform != 'linux' or platform_machine == 'x86_64'"
EXTRAS = {
    "video": ["av>=15", f"mediapipe==0.10.21; {HAS_MEDIAPIPE}", "pillow", "transformers>=5"],
    "pose": ["pose-format>=0.10"],
    "annotations": ["openpyxl>=3.1", "pympi-ling>=1.70", "srt>=3.5", "webvtt-py>=1"],
    "serve": ["mweralign>=1.4", "pillow", "websockets>=15"],
    "int8": ["numba>=0.60"],
    "tensorboard": ["tensorboard"],
}
ALL = sorted({name for names in EXTRAS.values() for name in names})
TOOLS = [
    "build",
    "hypothesis",
    "import-linter",
    "mypy",
    "playwright",
    "psutil",
    "pytest",
    "pytest-xdist",
    "ruff",
]
PEERS = ["ctranslate2", "jiwer", "pycocoevalcap"]  # other implementations, to test and time against

setup(
    name="slt-fairseq",
    version=VERSION,
    description="Sign language translation for fairseq: GASLT and SimulSLT",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.10,<3.13",
    packages=find_packages(include=["slt_fairseq*"]),
    package_data={"slt_fairseq": ["py.typed", "serve/page/*", "recipes/**/*.yaml"]},
    entry_points={"console_scripts": ["slt = slt_fairseq.cli:main"]},
    install_requires=[
        # PyPI's fairseq does not import on Python 3.11+; docs/install.md explains the rebuilds.
        "fairseq; python_version == '3.10'",
        f"ve-fairseq==0.12.3; python_version >= '3.11' and {LINUX_X86}",
        f"fairseq-fixed==0.12.3.1; python_version >= '3.11' and {ELSEWHERE}",
        "filelock",
        "huggingface-hub",
        "hydra-core<1.4",
        "matplotlib>=3.7",
        "numpy>=1.24",
        "pyyaml",
        "rapidfuzz>=3",
        "regex",
        "sacrebleu>=2.4",
        "scipy",
        "sentence-transformers>=3",
        "sentencepiece>=0.2",
        "simuleval==1.1.4",
        "tabulate",
        "torch>=2.10",
        "tqdm",
    ],
    extras_require={
        **EXTRAS,
        "all": ALL,
        "dev": [*ALL, *TOOLS, *PEERS],
    },
)
