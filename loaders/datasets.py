"""Public data sets, by name: where their publishers keep them."""

from pathlib import Path
from typing import NamedTuple

from kgplatform import settings
from kgplatform.loaders.download import download
from kgplatform.progress import bar


class Remote(NamedTuple):
    url: str
    sha256: str | None = None
    """Known only for the files that we have seen in their publisher's own bytes."""


GITHUB = "https://raw.githubusercontent.com"
CODEX = f"{GITHUB}/tsafavi/codex/master/data"
CONVE = "https://github.com/TimDettmers/ConvE/raw/master"
KG_BERT = f"{GITHUB}/yao8839836/kg-bert/master/data"
GCN_ALIGN = f"{GITHUB}/1049451037/GCN-Align/2928e0a77b71dc470f778b7493efd738f5a2988b/data"
UEA = f"{GITHUB}/DexterZeng/UEA/66a3ae52d2fb59003b148270c043739bd4b4f0d4/data"
CKBC = "https://ttic.uchicago.edu/~kgimpel/comsense_resources"
MICROSOFT = "https://download.microsoft.com/download/8/7/0/8700516A-AB3D-4850-B4BB-805C515AECE1"


def _listed(folder: str, checksums: dict[str, str | None]) -> list[Remote]:
    return [Remote(f"{folder}/{name}", sha256) for name, sha256 in checksums.items()]


CODEX_NAMES = _listed(
    CODEX,
    {
        "relations/en/relations.json": (
            "2b467fab26430a0500e5fe82cdb9b3c4fbcfda01827ff3bfa833dc5470ad92f7"
        ),
        "types/en/types.json": "2934c3bac72fd9e7dc8a6452a84845e8fa232264aaa505c4b81cad2b0e7c5626",
        "types/entity2types.json": (
            "9c3797961498fc312a6d62c798b250c3ad501578a8ac07c0829a2862c627a878"
        ),
        "entities/en/entities.json": None,
    },
)
DATASETS = {
    "fb15k-237": [
        Remote(f"{MICROSOFT}/FB15K-237.2.zip"),
        *_listed(
            f"{KG_BERT}/FB15k-237",
            {
                "entity2text.txt": (
                    "16beedcfad3d32696e8b0b98cfa0f5eeb144f5142225f227a64fd9ce37447da5"
                ),
                "relation2text.txt": (
                    "4bf7cb6ea0ac09b17ad210889f723be5e079669f6ae5d507787e1320bbaa0f72"
                ),
            },
        ),
    ],
    "wn18rr": [
        Remote(f"{CONVE}/WN18RR.tar.gz"),
        *_listed(
            f"{KG_BERT}/WN18RR",
            {
                "entity2text.txt": (
                    "8f5c6f11753dafa879917b9bdf73d398ceb3bd4bed8d5553177e1e0f2c37521f"
                ),
                "relation2text.txt": (
                    "91b1de5585d686ed31498d50f1c4eed44ba9486dffbbcc0c28927ac884184918"
                ),
            },
        ),
    ],
    "codex-s": [
        *_listed(
            f"{CODEX}/triples/codex-s",
            {
                "train.txt": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
                "valid.txt": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
                "test.txt": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
                "valid_negatives.txt": (
                    "c1d84860d6ee786419f1f118d0e9479c6614283b3e267afc158734389036901f"
                ),
                "test_negatives.txt": (
                    "d3fb32c41f3be26d09484ace571965806f1ade0ca712551b0de684c283cdbb22"
                ),
            },
        ),
        *CODEX_NAMES,
    ],
    "codex-m": [
        *_listed(
            f"{CODEX}/triples/codex-m",
            {
                "train.txt": "d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556",
                "valid.txt": "11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d",
                "test.txt": "0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7",
                "valid_negatives.txt": (
                    "454a4f66ae85495e6e7df0a9f591ed3b8b6efbbcca515414cb641a28625cbcb2"
                ),
                "test_negatives.txt": (
                    "7caaf71f7a85fbd915dce8199f5b1e1744ead58e0675549fcb01c60599944648"
                ),
            },
        ),
        *CODEX_NAMES,
    ],
    "conceptnet-100k": _listed(
        CKBC,
        {
            "train100k.txt.gz": "a44a27fc0c6f5d4a426a935cdb6c02c101efba69f34346b0b627ee7c7d17a64e",
            "dev1.txt.gz": None,
            "dev2.txt.gz": None,
            "test.txt.gz": None,
        },
    ),
    "yago3-10": [Remote(f"{CONVE}/YAGO3-10.tar.gz")],
    "dbp15k/zh_en": [
        *_listed(
            f"{GCN_ALIGN}/zh_en",
            {
                "ent_ids_1": "6d230db7922b58f6fe31fb75b478d5edcbb3cc7d3f76763b5af8232ff1940082",
                "ent_ids_2": "68d7cccc5334881d386094df3e4f9af479eedf3161ed00ec4d06e0685d510f69",
                "triples_1": "5bd1df6af7b51a0bc1111809c980364455e42f2cc27946cd664861f0d95aafcb",
                "triples_2": "bbab07e5d97247221d742a7ab4e14c20ffdb3125667b2bac2b317a714a07bc48",
                "ref_ent_ids": "f6fc5f4b4c162eb21119697561b38686c48935222c11d07f08edc6efc5414507",
            },
        ),
        *_listed(
            f"{UEA}/zh_en",
            {
                "rel_ids_1": "2a22b3d7549eb695399e78f79f765a9829839ed842b0e5fa11fbed981f6b5ef3",
                "rel_ids_2": "bc2a1147569feff967e67d9bfc6521e381397f29cbac5f9dad8b1be40fbba118",
            },
        ),
    ],
    "dbp15k/fr_en": [
        *_listed(
            f"{GCN_ALIGN}/fr_en",
            {
                "ent_ids_1": "8c5c96ba6ef3b3a7791f2ee33e0a779049e4fee36aac77c813814964a23b4401",
                "ent_ids_2": "9e14e2ae75c45d18fc1fd310657dfd2b84925e625ceb89f96b7775f6218e042c",
                "triples_1": "318c50b356055ccfdbb98d6733ecb8213b3f0ee8f2222cd9733e2d6ef04f5718",
                "triples_2": "38508926b2e93dae9bb9b066e308cbb11545e62fa93239b574b53f496aeb2f1c",
                "ref_ent_ids": "ba1c4b07e67ab2581d6ca11038e9f527b08666fe5bedad3a95cb7f61579a3c64",
            },
        ),
        *_listed(
            f"{UEA}/fr_en",
            {
                "rel_ids_1": "70ec21bf881d06fce2acc6b644c880c6232dae54cb9b57303a5df8aadc9e0c8f",
                "rel_ids_2": "eb301fea34f30fc7f01e2cf1ceefca612a92005757f25af3d396fe071a52ff4d",
            },
        ),
    ],
}


def local(name: str) -> Path | None:
    """The data set's folder under `KGPLATFORM_DATA`, if it is there."""
    data = settings.data()
    is_name = Path(name).name == name or name.lower() in DATASETS
    folders = [data / name, data / name.lower()] if data and is_name else []
    return next((folder for folder in folders if folder.is_dir()), None)


def fetch(name: str) -> list[Path]:
    """The data set's files in the cache, downloaded where they are not there yet."""
    files = []
    for url, sha256 in DATASETS[name]:
        file = settings.cache() / "datasets" / name / url.rpartition("/")[2]
        if not file.exists():
            with bar(file.name, unit="B") as progress:
                download(url, file, sha256, progress.update)
        files.append(file)
    return files
