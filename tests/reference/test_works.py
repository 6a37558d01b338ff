import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension

from system_under_test.errors import Refusal
from system_under_test.files import with_checksum
from system_under_test.seed import picture

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("seed", "stage"), [(0, 1), (1, 1), (1, 5), (2**64 - 1, 1000)])
def test_golden_works(seed, stage, snapshot):
    assert picture.draw(seed, stage) == snapshot(extension_class=SVGImageSnapshotExtension)


@pytest.mark.parametrize("hash_seed", ["0", "1", "4294967295"])
def test_a_work_is_the_same_under_any_hash_seed(hash_seed, home):
    environment = os.environ | {"PYTHONHASHSEED": hash_seed, "COMPANION_HOME": str(home), "COMPANION_SEED": "0"}
    subprocess.run([sys.executable, "-m", "system_under_test", "work"], env=environment, cwd=ROOT, check=True)
    assert (home / "folder/works/work-0001.svg").read_bytes() == picture.draw(0, 1).encode()


def test_every_work_is_a_well_formed_picture_of_its_own():
    works = {picture.draw(seed, stage) for seed in range(-3, 7) for stage in range(1, 11)}
    assert len(works) == 100
    assert {ElementTree.fromstring(work).tag for work in works} == {"{http://www.w3.org/2000/svg}svg"}


def test_the_store_rejects_a_changed_seed(start, home):
    wren = start()
    wren.work()
    (home / "state/seed").write_bytes(with_checksum("8"))
    with pytest.raises(Refusal, match="the seed has changed"):
        wren.work()
    assert wren.works()["stage"] == 1


@pytest.mark.parametrize(
    "statement", ["DELETE FROM works", "UPDATE works SET stage = 0", "REPLACE INTO works SELECT * FROM works"]
)
def test_the_store_rejects_a_lowered_stage(statement, start):
    wren = start()
    wren.work()
    with pytest.raises(Refusal, match=r"a work is final|the stage rises by one"), wren.home.transaction():
        wren.home.store.db.execute(statement)
