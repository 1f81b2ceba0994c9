"""gpuretrieve: its linear method against the formula and nabu, and its rounds against the truth."""

import numpy as np
import pytest
from in_line_objects import (
    FOUR_DISTANCES,
    GREEN,
    SIDE,
    VIEW,
    X_RAYS,
    X,
    Y,
    holograms,
    optics_text,
    propagated,
    rms,
    specks,
    spheres,
    squared_frequencies,
)
from scipy import fft, ndimage

IN_GREEN = f"gpuretrieve {optics_text(GREEN, 2e-3)}"
AT_FOUR = f"gpuretrieve {optics_text(X_RAYS, *FOUR_DISTANCES)}"
SPECKS = np.exp(-1.2 * specks(inset=8))


def by_ctf(frames, distances, delta_beta=np.inf, alpha=1e-3, margin=0, padding="edge"):
    contrasts = np.pad(frames.astype(float) - 1, [(0, 0)] + [(margin, margin)] * 2, padding)
    f2 = squared_frequencies(contrasts.shape[1:], X_RAYS[1])
    chi = np.pi * X_RAYS[0] * np.multiply.outer(distances, f2)
    a = 2 * (np.sin(chi) + np.cos(chi) / delta_beta)
    phase = fft.ifft2((a * fft.fft2(contrasts)).sum(0) / ((a**2).sum(0) + alpha)).real
    return phase[margin : margin + frames.shape[1], margin : margin + frames.shape[2]]


@pytest.fixture(scope="module")
def four():
    return holograms(np.exp((1j + 1 / 200) * spheres()), X_RAYS, *FOUR_DISTANCES)


def test_ctf_equals_its_formula(run_branches, four):
    ctf, first = f"{AT_FOUR} method=ctf", f"gpuretrieve method=ctf {optics_text(X_RAYS, 2e-3)}"
    phase = by_ctf(four, FOUR_DISTANCES, 200, margin=24)
    cases = {
        f"{ctf} padding=none output=phase": by_ctf(four, FOUR_DISTANCES),
        f"{ctf} margin=24 delta-beta=200 output=phase": phase,
        f"{ctf} margin=24 delta-beta=200": np.exp((1j + 1 / 200) * phase),
        f"{ctf} margin=24 delta-beta=200 output=amplitude": np.exp(phase / 200),
        f"{ctf} margin=24 padding=reflect regularization=0.1 output=phase": by_ctf(
            four, FOUR_DISTANCES, alpha=0.1, margin=24, padding="reflect"
        ),
        f"{first} padding=none output=phase": [by_ctf(frame[None], [2e-3]) for frame in four],
    }
    results, _ = run_branches(
        four,
        *cases,
        f"{ctf} margin=24 delta-beta=200 output=phase precision=double",
        frames_per_buffer=3,
    )
    assert rms(results.pop() - phase) < 1e-12 * rms(phase)
    for got, (line, expected) in zip(results, cases.items(), strict=True):
        assert rms(got - expected) < 1e-5 * rms(expected), line


@pytest.mark.parametrize("source_distance", [None, 5e-3])
def test_ctf_equals_nabu(run_branches, four, source_distance):
    """nabu's regularization is half of ours, since its transfer function lacks the factor 2."""
    ctf = pytest.importorskip("nabu.preproc.ctf")
    geometry = ctf.GeoPars(source_distance, 2e-3, X_RAYS[1], X_RAYS[0])
    peer = ctf.CTFPhaseRetrieval(
        (SIDE, SIDE), geometry, 200, (240, 240), "reflect", lim1=5e-4, lim2=5e-4
    )
    line = f"gpuretrieve method=ctf {optics_text(X_RAYS, 2e-3)} delta-beta=200 padding=reflect"
    line += f" margin=24 output=phase source-distance={source_distance or 0}"
    (got,), _ = run_branches(four[0], line)
    expected = peer.retrieve_phase(four[0].astype(float))
    assert rms(got - expected) < 1e-5 * rms(expected)


def test_specks_lose_their_twin(run_branches):
    focus = f"gpufresnel {optics_text(GREEN, -2e-3)} input=intensity"
    lines = focus, IN_GREEN, f"{IN_GREEN} object=absorbing", f"{IN_GREEN} precision=double"
    results, run = run_branches(holograms(SPECKS, GREEN, 2e-3), *lines)
    focused, *retrieved = (rms(field - SPECKS[VIEW]) for field in results)
    assert focused > 0.04 and max(retrieved) < 0.006, (focused, retrieved)
    assert abs(results[1]).max() < 1 + 1e-6 and not results[2].imag.any()
    stats = run.stats("gpuretrieve0")
    assert (stats["normalized"], stats["outliers"]) == ("0", "0")
    # The noise of 10,000 photons is 0.005 of a modulus.
    assert 0.003 < float(stats["residual"]) < 0.007


def test_specks_on_and_past_the_edges(run_branches):
    field = np.exp(-1.2 * specks())
    lines = f"{IN_GREEN} object=absorbing", IN_GREEN
    (absorbing, unknown), _ = run_branches(holograms(field, GREEN, 2e-3), *lines)
    assert rms(absorbing - field[VIEW]) < 0.006
    assert rms(unknown - field[VIEW]) < 0.006


def test_faint_and_clear_specks_are_kept(run_branches):
    fields = SPECKS**0.02, SPECKS ** (0.4 - 0.8j)
    frames = np.concatenate([holograms(field, GREEN, 2e-3, photons=1e8) for field in fields])
    (got,), _ = run_branches(frames, IN_GREEN, frames_per_buffer=2)
    for found, field in zip(got, fields, strict=True):
        assert rms(found - field[VIEW]) < 0.1 * rms(field[VIEW] - 1)


def test_deep_spheres_at_four_distances(run_branches, four):
    line = f"{AT_FOUR} output=phase margin=64"
    (linear, iterated), _ = run_branches(
        four, f"{line} delta-beta=200 method=ctf", f"{line} delta-beta=200 iterations=200"
    )
    assert rms(linear - spheres()[VIEW]) > 0.1 and rms(iterated - spheres()[VIEW]) < 0.05
    assert iterated.max() <= 0

    clear = holograms(np.exp(1j * spheres()), X_RAYS, *FOUR_DISTANCES)
    (iterated,), _ = run_branches(clear, f"{line} object=phase iterations=200")
    assert rms(iterated - spheres()[VIEW]) < 0.05


def test_the_phase_of_one_material_is_not_wrapped(run_branches):
    phase = spheres(depth=5)
    frames = holograms(np.exp((1j + 1 / 20) * phase), X_RAYS, *FOUR_DISTANCES)
    (got,), _ = run_branches(frames, f"{AT_FOUR} delta-beta=20 output=phase margin=64")
    assert rms(got - phase[VIEW]) < 0.05 and got.min() < -4.8


def test_dead_pixels_do_no_harm(run_branches, four):
    frame = holograms(SPECKS, GREEN, 2e-3)[0]
    flagged, unflagged = frame.copy(), frame.copy()
    flagged[np.random.default_rng(1).random(frame.shape) < 0.02] = np.nan
    flagged[:, 90:93], flagged[40, 40] = np.nan, np.inf
    unflagged[5::23, 7::29], unflagged[16::23, 20::29] = 0, 30
    (got,), run = run_branches(np.array([flagged, unflagged]), IN_GREEN)
    assert max(rms(field - SPECKS[VIEW]) for field in got) < 0.006
    assert int(run.stats("gpuretrieve0")["outliers"]) > 0.9 * np.sum(unflagged != frame)

    holed = four.copy()
    holed[:, 5::23, 7::29] = np.nan
    line = f"{AT_FOUR} method=ctf delta-beta=200 output=phase margin=24"
    (got,), _ = run_branches(holed, line)
    assert rms(got - by_ctf(four, FOUR_DISTANCES, 200, margin=24)) < 0.01


def test_frames_that_were_not_divided_by_their_flat(run_branches):
    frame = holograms(SPECKS, GREEN, 2e-3)[0]
    uneven = frame * np.exp(-((X - 70) ** 2 + (Y - 110) ** 2) / 150**2)[VIEW]
    scaled = np.array([9000 * uneven, 0.4 * uneven, 1.08 * frame, 0.93 * frame], "float32")
    (got,), run = run_branches(scaled, IN_GREEN, frames_per_buffer=4)
    assert max(rms(field - SPECKS[VIEW]) for field in got) < 0.006
    assert run.stats("gpuretrieve0")["normalized"] == "2"
    (got,), _ = run_branches((9000 * uneven).astype("uint16"), IN_GREEN)
    assert rms(got - SPECKS[VIEW]) < 0.006


def test_a_material_that_fills_the_view_keeps_its_thickness(run_branches):
    line = f"gpuretrieve {optics_text(X_RAYS, 2e-3)} delta-beta=3 output=phase margin=8"
    (got, levelled), _ = run_branches(
        np.full((32, 32), 0.25, "float32"), line, f"{line} normalize=level"
    )
    assert got == pytest.approx(3 * np.log(0.5), rel=0.03) and abs(levelled).max() < 1e-3


def test_a_blank_frame_is_nan_and_spoils_no_other(run_branches):
    frame = holograms(SPECKS, GREEN, 2e-3)[0]
    frames = np.array([frame, 0 * frame, np.nan * frame, frame, np.ones_like(frame)])
    line = f"{IN_GREEN} iterations=30 margin=48"
    results, _ = run_branches(frames, line, f"{line} warm-start=true", frames_per_buffer=5)
    for got in results:
        assert np.isnan(got[1:3]).all() and rms(got[3] - SPECKS[VIEW]) < 0.01
    assert abs(results[0][4] - 1).max() < 1e-5


def test_a_warm_start_goes_on_from_the_last_frame(run_branches):
    frames = np.repeat(holograms(SPECKS, GREEN, 2e-3), 8, axis=0)
    line = f"{IN_GREEN} iterations=10 margin=48"
    warm = f"{line} warm-start=true"
    (cold, got, singly), _ = run_branches(
        frames, line, warm, f"framebatch frames=1 ! {warm}", frames_per_buffer=3
    )
    assert rms(got[0] - cold[0]) < 1e-5 and rms(cold[7] - cold[0]) < 1e-5
    assert rms(got - singly) < 1e-5
    assert rms(got[7] - SPECKS[VIEW]) < 0.3 * rms(cold[7] - SPECKS[VIEW])


def test_a_support_alone_removes_the_twin(run_branches, tmp_path):
    support = ndimage.binary_dilation(SPECKS[VIEW] < 1, iterations=2)
    np.save(tmp_path / "support.npy", support.astype("uint8"))
    line = f"{IN_GREEN} regularization=0 normalize=none"
    frame = holograms(SPECKS, GREEN, 2e-3)
    (free, held), run = run_branches(frame, line, f"{line} support=support.npy")
    assert rms(free - SPECKS[VIEW]) > 0.02 and rms(held - SPECKS[VIEW]) < 0.006
    assert (held[0][~support] == 1).all()
    # All that lies outside the frame is 1 too, so its hologram can be had from the result.
    moduli = abs(propagated(np.pad(held[0], 160, constant_values=1), GREEN, 2e-3)[VIEW])
    residual = rms(moduli - np.sqrt(frame)) / rms(np.sqrt(frame))
    assert float(run.stats("gpuretrieve1")["residual"]) == pytest.approx(residual, rel=0.01)


def test_steep_rays_need_the_angular_spectrum(run_branches):
    light = 532e-9, 0.45e-6
    line = f"gpuretrieve {optics_text(light, 30e-6)} object=absorbing"
    frame = holograms(SPECKS, light, 30e-6, exactly=True)
    (paraxial, exact), _ = run_branches(frame, line, f"{line} propagator=angular-spectrum")
    assert rms(exact - SPECKS[VIEW]) < 0.006 < rms(paraxial - SPECKS[VIEW])


def test_paramecia_lose_their_twin(run_branches, data):
    """Binned, for time. The twin's broad fringes lie over the empty water between the cells."""
    optics = "gpuconvert binning=4 ! {} wavelength=630e-9 output=amplitude"
    camera = "video/x-sciframe,pixel-size-x=1e-6 ! "
    lines = "gpufresnel distance=-13e-3 input=intensity", "gpuretrieve distance=13e-3"
    pictures, _ = run_branches(
        data("holograms/inline.tif"), *(camera + optics.format(line) for line in lines)
    )
    water, cell = np.s_[0, 168:200, 125:160], np.s_[0, 176:182, 202:214]
    focused, retrieved = (picture[water].std() / picture[water].mean() for picture in pictures)
    assert retrieved < focused / 4, (focused, retrieved)
    assert pictures[1][water].mean() > 0.97 and pictures[1][cell].mean() < 0.5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "distance is required"),
        ("distance=-1e-3", "from the object to the detector"),
        ("distances=1e-3,0", "from the object to the detector"),
        ("distances=1e-3,2mm", '"2mm" is no such number'),
        ("distances=1e-3,", '"" is no such number'),
        ("distances=" + ",".join(["1e-3"] * 17), "at most 16"),
        ("distance=1e-3 distances=1e-3,2e-3", "not both"),
        ("distances=1e-3,2e-3 source-distance=1e-2", "its own magnification"),
        ("distance=1e-3 object=one-material", "needs delta-beta"),
        ("distance=1e-3 object=phase delta-beta=10", "but object=phase"),
        ("distance=1e-3 method=ctf warm-start=true", "warm-start is for method=iterative"),
        ("distance=1e-3 support=narrow.npy", "has 1 frame of 7x8, but must have one of 8x8"),
        ("distance=1e-3 support=zeros.npy", "is 0 everywhere"),
        ("distance=1e-3 ! gpuretrieve distance=1e-3", "takes intensities"),
    ],
)
def test_refusals(launch, tmp_path, settings, cause):
    np.save(tmp_path / "narrow.npy", np.ones((8, 7)))
    np.save(tmp_path / "zeros.npy", np.zeros((8, 8)))
    line = f"stacksrc location=zeros.npy ! gpuretrieve wavelength=5e-7 pixel-size=1e-6 {settings}"
    assert cause in launch(f"{line} ! fakesink".split(), fails=True).output
