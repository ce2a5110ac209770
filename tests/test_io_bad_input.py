"""Damaged and oversized files give our own errors, soon and in little memory.

BIOSIG_NOISE_FUZZ sets the number of damaged files of each format, for a longer run.
"""

import os
import random
import re
import subprocess
import sys

import edfio
import numpy as np
import pytest
import wfdb
from test_io_text import DEVICES, LAYOUTS, RESAVED, rows

from biosig_noise.io import (
    describe_channels,
    open_recording,
    read_beat_annotations,
    read_labels,
    read_recording,
)

SEEDS = range(int(os.environ.get("BIOSIG_NOISE_FUZZ", 60)))
JUNK = [bytes([x]) for x in b"\0\xff\n\r\t \",;|.:-e#901'"]
JUNK += [b"nan", b"inf", b"1e308", b"1e-320", b"True", b"", b"", b"-1", b"9" * 8, b"9" * 400]
JUNK += [b"\n\n", b"2024-13-45", b"fs=0\n", b"," * 500, b" " * 3000, "²".encode(), "٣".encode()]
RAMP = np.arange(40.0)


def damage(content, rng, reach=None):
    """Change a few places, within `reach` of the beginning."""
    for _ in range(rng.randint(1, 4)):
        place, piece = rng.randrange(min(len(content), reach or len(content)) + 1), rng.choice(JUNK)
        overwritten = content[:place] + piece[:8] + content[place + len(piece[:8]) :]
        others = [
            content[:place] + piece + content[place + rng.randint(0, 9) :],
            content.replace(content[place : place + 1] or b",", piece[:9]),
            content[:place],
            content[place:] + content,
        ]
        content = overwritten if rng.random() < (0.8 if reach else 0.2) else rng.choice(others)
    return content


def check_readers(path, rng):
    fs = rng.choice([None, 250])
    for read in (
        lambda: describe_channels(path),
        lambda: read_recording(path, 0, fs, stop=10),
        lambda: open_recording(path, 0, fs).signal[-5:],
        lambda: read_labels(path, 0, fs, stop=10),
        lambda: read_beat_annotations(path, 0),
    ):
        try:
            read()
        except (ValueError, FileNotFoundError) as error:
            message = str(error)
        else:
            continue
        assert str(path.parent) in message  # Another library's message would not name the file.
        assert "King" not in message


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_text(tmp_path, seed):
    rng = random.Random(seed)
    labelled = "Name,Ada King\ntime,ECG,label\n" + rows("{s},{x},rest")
    layouts = [text for text, *_ in [*LAYOUTS.values(), *DEVICES.values()]]
    content = rng.choice([*RESAVED.values(), *layouts, labelled])
    content = content.encode() if isinstance(content, str) else content
    (tmp_path / "rec.csv").write_bytes(damage(content, rng))
    check_readers(tmp_path / "rec.csv", rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_edf(tmp_path, seed):
    rng = random.Random(seed)
    file, signal = rng.choice([(edfio.Edf, edfio.EdfSignal), (edfio.Bdf, edfio.BdfSignal)])
    edf = file([signal(RAMP, 10)], patient=edfio.Patient(name="Ada_King"), annotations=[])
    content = edf.to_bytes().replace(b"DF+C", rng.choice([b"DF+C", b"DF+D"]))
    (tmp_path / "rec.edf").write_bytes(damage(content, rng, reach=len(content)))
    check_readers(tmp_path / "rec.edf", rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_npy(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "rec.npy"
    np.save(path, RAMP.reshape(rng.choice([(40,), (2, 20), (20, 2)])))
    path.write_bytes(damage(path.read_bytes(), rng, reach=80))
    check_readers(path, rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_wfdb(tmp_path, seed):
    rng = random.Random(seed)
    line = f"rec.dat {rng.choice([8, 16, 212, 310, 516])} 200(0)/mV 12 0 0 0 0 II\n"
    (tmp_path / "rec.hea").write_text(f"rec 2 250 20\n{line}{line}# Ada King\n")
    (tmp_path / "rec.dat").write_bytes(rng.randbytes(80))
    wfdb.wrann("rec", "atr", np.array([1, 5, 3000]), list("N~V"), fs=250, write_dir=tmp_path)
    file = tmp_path / rng.choice(["rec.hea", "rec.hea", "rec.dat", "rec.atr"])
    file.write_bytes(damage(file.read_bytes(), rng, reach=100))
    check_readers(tmp_path / "rec.hea", rng)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_acq(data_dir, tmp_path, seed, capfd):
    rng = random.Random(seed)
    content = rng.choice(sorted((data_dir / "devices").glob("*.acq"))).read_bytes()
    reach = rng.choice([40, 4000, 40_000, len(content)])
    (tmp_path / "rec.acq").write_bytes(damage(content, rng, reach))
    check_readers(tmp_path / "rec.acq", rng)
    assert capfd.readouterr().err == ""


CAPPED = """
import resource, sys
from pathlib import Path
import bioread, charset_normalizer, edfio, wfdb
from biosig_noise.io import open_recording, read_recording

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
for path in sys.argv[1:]:
    for read in (read_recording, open_recording):
        try:
            print(read(path, 0, 250))
        except ValueError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_limits_are_refused_under_a_cap_on_memory(tmp_path):
    roomy = [edfio.EdfAnnotation(0, None, "start")]
    edf = edfio.Edf([edfio.EdfSignal(np.arange(500.0), 250)], annotations=roomy).to_bytes()
    late = edf.replace(b"EDF+C", b"EDF+D").replace(b"+1\x14\x14" + bytes(5), b"+999999\x14\x14")
    cases = {
        "jump.csv": (b"t (s),x\n0,1\n.004,1\n.008,1\n1e7,1\n", "line 5: time jumps"),
        "wide.csv": ((b"1.5," * 1001 + b"\n") * 33, "limit is 1,000"),
        "ragged.csv": (b"1.5,2\n" * 9 + b"," * 99_999 + b"\n1.5,2" * 99_999, "100,000 cells"),
        "huge.csv": (b"1\n", "past the limit of 16,000,000,000"),
        "long.hea": (b"long 1 250 3000000001\n~ 0", "limit .* is 3,000,000,000"),
        "jump.edf": (late, "jumps in time after data record 1"),
        "claims.edf": (edf[:236] + b"99999999" + edf[244:], "truncated"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "huge.csv", 16 * 10**9 + 1)
    command = [sys.executable, "-c", CAPPED, *cases]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    expected = [pattern for _, pattern in cases.values() for _ in range(2)]
    for line, pattern in zip(result.stdout.splitlines(), expected, strict=True):
        assert re.search(pattern, line), line
