"""The program gpufft, on files. docs/recipes.md has each recipe's own test."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from manual_blocks import CHECKOUT
from manual_runner import has_element
from PIL import Image
from test_sls_files import Run

OPTICS = "wavelength=500nm pixel-size=2um"
SPECK = (40, 70)
AWKWARD_NAMES = [
    "a b ! fakesink name=x; 100%",
    'it\'s "quoted" \\ $(touch ran) `touch ran` \\" \\\\',
    "distance=5,(x) größe 全息图",
]


def needs(*elements):
    for element in elements:
        if not has_element(element):
            pytest.skip(f"no {element}")


def propagated(field, distance):
    height, width = field.shape
    f2 = np.fft.fftfreq(height, 2e-6)[:, None] ** 2 + np.fft.fftfreq(width, 2e-6) ** 2
    return np.fft.ifft2(np.fft.fft2(field) * np.exp(-1j * np.pi * 500e-9 * distance * f2))


@pytest.fixture
def hologram(tmp_path):
    """Of one opaque speck, 0.6 mm away."""
    y, x = np.ogrid[:96, :128]
    speck = np.clip(np.hypot(y - SPECK[0], x - SPECK[1]) - 5, 0, 1)
    counts = (9000 * abs(propagated(speck, 6e-4)) ** 2).astype("u2")
    np.save(tmp_path / "hologram.npy", counts)
    return counts


@pytest.fixture
def frames(tmp_path):
    made = np.random.default_rng(0).integers(1000, 1100, (130, 16, 24), "u2")
    np.save(tmp_path / "frames.npy", made)
    return made


def summary(done):
    return json.loads(done.stdout)


def test_focus_with_a_dark_and_a_flat_is_numpys(gpufft, hologram):
    dark, gain = np.random.default_rng(0).uniform(50, 100, (2, 96, 128))
    np.save("dark.npy", dark)
    np.save("flat.npy", dark + gain)
    np.save("raw.npy", dark + gain * hologram)
    gpufft(
        f"focus raw.npy {OPTICS} distance=-0.6mm padding=none dark=dark.npy flat=flat.npy -o o.npy"
    )
    expected = abs(propagated(np.sqrt(hologram.astype(float)), -6e-4))
    np.testing.assert_allclose(np.load("o.npy")[0], expected, atol=1e-9)


@pytest.mark.parametrize(("command", "sign"), [("focus", -1), ("retrieve", 1)])
def test_the_distance_is_found(gpufft, hologram, command, sign):
    found = summary(gpufft(f"{command} hologram.npy {OPTICS} -o o.npy --json"))["found"]
    assert found["distance"] == pytest.approx(sign * 6e-4, rel=0.05)
    assert np.argwhere(np.load("o.npy")[0] < np.median(np.load("o.npy")) / 2).mean(
        0
    ) == pytest.approx(SPECK, abs=0.5)


@pytest.mark.parametrize(
    ("shape", "radius", "distance", "padding"),
    [
        ((96, 128), 1, 6e-4, "auto"),
        ((96, 128), 1, 6e-4, "none"),
        ((96, 128), 2, 6e-4, "auto"),
        ((128, 1024), 1, 6e-4, "auto"),  # its first planes are too far apart
        ((600, 800), 2, 1.7e-3, "none"),  # they miss the fringes' own peak, which is higher
        ((128, 128), 2, 0, "auto"),  # its ghosts far off are sharp too
    ],
)
def test_one_tiny_speck_is_found_with_no_range(gpufft, shape, radius, distance, padding):
    y, x = np.indices(shape)
    speck = np.clip(np.hypot(y - SPECK[0], x - SPECK[1]) - radius, 0, 1)
    counts = np.random.default_rng(0).poisson(9000 * abs(propagated(speck, distance)) ** 2)
    np.save("speck.npy", counts.astype("u2"))
    found = summary(gpufft(f"focus speck.npy {OPTICS} padding={padding} --json"))["found"]
    assert found["distance"] == pytest.approx(-distance, abs=3e-5)


def test_a_far_hologram_gets_a_note_only_where_its_object_can_wrap(gpufft, hologram):
    line = f"focus hologram.npy {OPTICS} distance=-12.3456789mm"
    assert gpufft(line).stderr == ""
    for narrower in "padding=none", "margin=8":
        assert "At distance=-0.0123, beyond" in gpufft(line, narrower).stderr


def test_the_pixel_size_is_the_cameras_also_with_binning(gpufft, hologram):
    pytest.importorskip("h5py")
    gpufft(f"focus hologram.npy {OPTICS} distance=1mm roi=0,0,64,32 binning=2 -o o.h5")
    facts = summary(gpufft("info o.h5 --json"))
    assert (facts["width"], facts["height"], facts["frames"]) == (32, 16, 1)
    assert facts["pixel-size-x"] == facts["pixel-size-y"] == 4e-6


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("focus distance=13mm wavelength=0.63µm", "distance=0.013 wavelength=6.3e-07"),
        (
            "focus --distance=−3.45μm refractive_index=1.5",
            "distance=-3.45e-06 refractive-index=1.5",
        ),
        ("retrieve distances=2mm,3e-3 energy=12.4keV", "distances=0.002,0.003 energy=12400"),
        ("focus distance=0 step=2", "frames.npy step=2"),
        ("focus step=1mm planes=2", "gpufresnel step=0.001"),
        ("doppler framerate=20kHz low=2kHz", "framerate=20000/1"),
        ("histogram min=0 max=9 threshold=3", "gpucorrect threshold=3"),
        ("clusters threshold=3 correct.threshold=1", "threshold=1 ! pixelclusters threshold=3"),
    ],
)
def test_units_and_whose_setting_it_is(gpufft, frames, typed, meant):
    assert meant in gpufft(f"{typed} frames.npy -o o.npy --print").stdout
    assert os.listdir() == ["frames.npy"]


def test_whole_numbers_are_decimal(gpufft, frames):
    gpufft("record frames.npy start=0120 count=1e1 -o o.npy")
    np.testing.assert_array_equal(np.load("o.npy"), frames[120:], strict=True)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("fokus frames.npy", 2, "Did you mean focus?"),
        ("focus frames.npy wavelenght=1nm", 2, "Did you mean wavelength?"),
        ("focus frames.npy pixelsize=1um", 2, "Did you mean pixel-size?"),
        ("focus frames.npy method=frensel", 2, "Did you mean fresnel?"),
        ("focus frames.npy distance=13keV", 2, "unknown unit"),
        ("focus frames.npy distance=0,013", 2, "comma"),
        ("focus frames.npy distance=13 mm", 2, "Both frames.npy and mm"),
        ("focus my frames.npy", 2, "quote a name that has spaces"),
        ("frames.npy focus", 2, "The command comes first"),
        ("phase frames.npy background=empty.tif", 2, "reference=empty.tif"),
        ("focus frames.npy background=empty.tif", 2, "flat=empty.tif"),
        ("focus frames.npy pixel-size=0", 2, "above 0"),
        ("focus frames.npy distance=1mm", 2, "wavelength"),
        ("stats frames.npy dark= -o o.npy", 2, "dark= has no value"),
        ("stats frames.npy count=1.5 -o o.npy", 2, "whole number"),
        ("stats frames.npy", 2, "Name an output"),
        ("stats frames.npy -o o.csv", 2, "unknown ending"),
        ("stats frames.npy --fast", 2, "no option --fast"),
        ("stats absent.npy -o o.npy", 1, "absent.npy"),
        ("stats frames.npy -o absent/o.npy", 1, "folder absent does not exist"),
        ("stats ftp://localhost -o o.npy", 2, "no input ftp://"),
        ("doppler frames.npy count=5 -o o.npy", 2, "only 5"),
        ("run stacksrc location=frames.npy ! gpufft", 2, "lacks a sink"),
    ],
)
def test_refusals(gpufft, frames, line, status, said):
    assert said in gpufft(line, status=status).stderr
    assert os.listdir() == ["frames.npy"]


@pytest.mark.parametrize("ending", ["npy", "png"])
def test_no_file_is_lost(gpufft, frames, ending):
    needs(*["pngenc"] * (ending == "png"))
    gpufft(f"record frames.npy count=1 -o kept.{ending}")
    kept = Path(f"kept.{ending}").read_bytes()
    os.link(f"kept.{ending}", f"alias.{ending}")
    refusal = summary(gpufft(f"stats frames.npy -o kept.{ending} --json", status=1))
    assert refusal["outcome"] == "failed" and "--overwrite" in refusal["error"]
    for reader in (f"kept.{ending}", f"frames.npy dark=kept.{ending}"):
        assert (
            "would be lost"
            in gpufft(f"stats {reader} -o alias.{ending} --overwrite", status=2).stderr
        )
    assert Path(f"kept.{ending}").read_bytes() == Path(f"alias.{ending}").read_bytes() == kept
    gpufft(f"stats frames.npy -o kept.{ending} --overwrite")
    assert Path(f"kept.{ending}").read_bytes() != kept


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_text_also_in_the_printed_line(gpufft, frames, name):
    os.rename("frames.npy", f"{name}.npy")
    words = [f"{name}.npy", f"dark={name}.npy", "-o", f"{name} 1.npy", "-o", f"{name} 2.npy"]
    line = gpufft("stats statistic=max pixel-size=1m --print", *words).stdout
    outputs = summary(gpufft("stats statistic=max --json", *words))["outputs"]
    assert outputs == [f"{name} 1.npy", f"{name} 2.npy"]
    for _ in ("by the command", "by its line"):
        for output in outputs:
            np.testing.assert_allclose(
                np.load(output)[0], frames.max(0) - frames.mean(0), atol=1e-3
            )
            os.remove(output)
        assert os.listdir() == [f"{name}.npy"]
        subprocess.run(line, shell=True, check=True, capture_output=True, timeout=120)


def test_a_glob_that_the_shell_has_expanded(gpufft, frames):
    for index in (1, 2, 10):
        np.save(f"f_{index}.npy", frames[index])
    gpufft("record f_1.npy f_10.npy f_2.npy -o o.npy")
    np.testing.assert_array_equal(np.load("o.npy"), frames[[1, 2, 10]])
    assert "quote a glob" in gpufft("record f_1.npy f_2.npy -o p.npy", status=2).stderr


def test_a_histograms_range_holds_whole_counts_and_late_photons(gpufft, frames):
    frames[100:, ::4] += 500
    frames[5, 0, 0] = 60000
    np.save("frames.npy", frames)
    result = summary(gpufft("histogram frames.npy bins=50 -o o.npy --json"))
    low, high = result["found"]["min"], result["found"]["max"]
    assert 500 < low <= 1000 and 1600 <= high < 2100 and (high - low) % 50 == 0
    assert result["stats"]["histogram"]["over"] == 1
    expected, _ = np.histogram(frames, 50, (low, high))
    np.testing.assert_array_equal(np.load("o.npy").sum(axis=(0, 1)), expected)


def test_a_saved_histogram_is_an_input(gpufft, frames):
    pytest.importorskip("h5py")
    gpufft("histogram frames.npy bins=5 min=1000 max=1100 -o counts.h5")
    assert summary(gpufft("info counts.h5 --json"))["bins"] == 5


def test_a_truncated_file_is_a_failure(gpufft, frames):
    os.truncate("frames.npy", 50000)
    assert "count=" in summary(gpufft("stats frames.npy -o o.npy --json", status=1))["error"]


def test_lost_frames_have_their_own_status(gpufft, tmp_path):
    run = Run(tmp_path)
    run.lost_frames = {(0, 1), (1, 1), (0, 3)}
    done = gpufft("stats statistic=max -o o.npy", run.write(), status=3)
    assert "Missing frames: 1" in done.stdout and "Incomplete frames: 1" in done.stdout
    np.testing.assert_array_equal(np.load("o.npy")[0], run.frames[::2].max(axis=0))


def test_one_picture_or_one_for_each_frame(gpufft, frames):
    needs("pngenc")
    done = gpufft("record frames.npy count=3 min=1000 max=1255 -o one.png -o each-%02d.png")
    assert "first frame" in done.stderr and "warning" not in done.stderr
    for name, index in ("one", 0), ("each-00", 0), ("each-02", 2):
        np.testing.assert_array_equal(Image.open(f"{name}.png").convert("L"), frames[index] - 1000)
    assert summary(gpufft("record frames.npy -o alone.png --json"))["frames"] == 1


@pytest.mark.parametrize(
    ("ending", "plugins"), [("avi", "jpegenc"), ("mp4", "vp9enc capssetter mp4mux")]
)
def test_a_movie_has_every_frame_and_reads_back(gpufft, ending, plugins):
    needs(*plugins.split())
    np.save("ramp.npy", np.arange(0, 240, 6.0)[:, None, None] * np.ones((32, 48)))
    gpufft(f"record ramp.npy framerate=20kHz min=0 max=255 -o movie.{ending}")
    assert summary(gpufft(f"info movie.{ending} --json"))["framerate"] == "25/1"
    gpufft(f"record movie.{ending} pixel-size=1um -o back.npy")
    levels = np.load("back.npy").mean(axis=(1, 2))
    assert len(levels) == 40 and np.corrcoef(levels, range(40))[0, 1] > 0.999


def test_run_takes_units(gpufft, hologram):
    line = f"stacksrc location=hologram.npy ! gpufresnel {OPTICS} distance=-0.6mm padding=none"
    gpufft(f"run {line} ! stacksink", "location=a distance=1mm.npy")
    gpufft("run", f'{line} ! stacksink location="b distance=1mm.npy"')
    for name in "ab":
        result = np.load(f"{name} distance=1mm.npy")[0]
        np.testing.assert_allclose(result, propagated(hologram, -6e-4), atol=0.05)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_counts_and_a_terminal_shows_progress(
    gpufft_program, frames, tmp_path, number
):
    terminal, its_end = pty.openpty()
    line = "histogram frames.npy loop=true num-buffers=2e9 bins=2 min=0 max=2000 -o o.npy --json"
    with subprocess.Popen(
        [*gpufft_program, *line.split()], cwd=tmp_path, stdout=subprocess.PIPE, stderr=its_end
    ) as process:
        os.close(its_end)
        shown = b""
        while not re.search(rb"\[ +\] 0% +\d+ frames, [\d.]+ a second, [\d:]+ left", shown):
            shown += os.read(terminal, 1000)
        process.send_signal(number)
        result = json.load(process.stdout)
    os.close(terminal)
    assert process.returncode == -number and result["outcome"] == "stopped"
    assert result["frames"] > 0 and np.all(np.load(tmp_path / "o.npy") == [0, result["frames"]])


def test_help_the_man_page_and_the_manual_name_every_command_and_option(gpufft):
    commands = gpufft("--complete").stdout.split()
    options = [word for word in gpufft("--complete info").stdout.split() if word.startswith("--")]
    assert {"focus", "info", "run"} < {*commands} and "--json" in options
    man_page = (CHECKOUT / "command/gpufft.1").read_text().replace("\\-", "-")
    for text in gpufft("--help").stdout, man_page, (CHECKOUT / "docs/command.md").read_text():
        assert [word for word in commands + options if not re.search(rf"{word}\b", text)] == []
    assert "statistic=mean|std|" in gpufft("stats --help").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ret", "retrieve"),
        ("focus x.tif wavel", "wavelength="),
        ("focus x.tif method=a", "angular-spectrum"),
        ("focus fr", "framerate= frames-per-buffer= frames.npy"),
        ("focus x.tif -o fr", ""),
    ],
)
def test_completion(gpufft_program, frames, tmp_path, typed, offered):
    script = '. "$1"; COMP_LINE="gpufft $3" COMP_POINT=999; _gpufft "$2"; echo "${COMPREPLY[*]}"'
    arguments = ["bash", CHECKOUT / "command/gpufft.bash", gpufft_program[-1], typed]
    printed = subprocess.check_output(["bash", "-c", script, *arguments], cwd=tmp_path, text=True)
    assert sorted(printed.split()) == offered.split()


def test_a_real_off_axis_hologram(gpufft, data):
    reference = f"reference={data('holograms/cell_background.npy')}"
    words = data("holograms/cell.npy"), reference
    assert "carrier=26,40" in gpufft("phase -o level.npy", *words).stdout
    (level,) = np.load("level.npy")
    ends = np.s_[:20], np.s_[-20:]
    assert max(abs(level[rows, columns].mean()) for rows in ends for columns in ends) < 0.2
    gpufft("phase background=none -o tilted.npy", *words)
    (phase,) = np.load("tilted.npy")
    height, width = phase.shape
    centre = phase[height // 2 - 10 : height // 2 + 10, width // 2 - 10 : width // 2 + 10]
    assert centre.mean() - phase[:20, :20].mean() == pytest.approx(-3.89, abs=0.05)


def test_a_real_jungfrau_run(gpufft, data):
    run = data("sls/jungfrau_single_master_0.json")
    gpufft("stats statistic=sum -o o.npy", run)
    assert np.load("o.npy").sum() == 15268933609
    assert "encoding=jungfrau" in gpufft("stats -o p.npy --print", run, f"dark={run}").stdout
