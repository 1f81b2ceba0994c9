"""The manual's tables of properties and signals agree with gst-inspect-1.0, both ways.

A table starts `| property | default |` or `| signal |`. It is of the elements in a comment
`<!-- of: NAME... -->` just before it, else of those in its first cell or in the nearest heading
above it that names any. A choice lists all its values as the default, the true one first.
"""

import functools
import re
import subprocess
from collections import defaultdict

import numpy as np
import pytest
from manual_blocks import PAGES
from manual_runner import absent_elements

REFERENCE = """elements.md along-time.md optics.md retrieval.md files.md saving.md
    detectors.md photons.md profiles.md""".split()
TABLE_OR_HEADING = re.compile(
    r"^(?P<level>#+) (?P<heading>.*)"
    r"|^(?:<!-- of: (?P<of>.*) -->\n)?"
    r"\| (?P<corner>signal|(?:property|on both|`\w+`)(?= \| default))"
    r" \|.*\n\|-.*\n(?P<rows>(?:\|.*\n)+)",
    re.M,
)
NAMES = re.compile(
    r"\b(?:gpu[a-z]+|pixel(?:hist|stats|clusters)|framebatch|[a-z]+src|[a-z]+sink)\b"
)
# GStreamer's own, of GstObject, GstBaseSrc and GstBaseSink.
INHERITED = """name parent blocksize num-buffers typefind do-timestamp automatic-eos async sync qos
    enable-last-sample last-sample max-bitrate max-lateness processing-deadline render-delay
    throttle-time ts-offset""".split()
READ_ONLY = "read only"


def as_value(text):
    """What a default means, whether the manual or gst-inspect-1.0 wrote it."""
    text = text.strip('`" ').replace("−", "-")
    if text in ("", "unset", "null", "the first"):
        return None
    try:
        return float(text)
    except ValueError:
        return text


def documented_row(row):
    names_cell, default = (cell.strip() for cell in row.split("|")[1:3])
    names = re.findall(r"`([\w-]+)", names_cell)
    if READ_ONLY in names_cell:
        return dict.fromkeys(names, READ_ONLY)
    choices = re.findall(r"`([\w-]+)`", default)
    if len(names) == 1 and len(choices) > 1:
        return {names[0]: (choices[0], sorted(choices))}
    values = [as_value(text) for text in re.sub(r" \(.*\)", "", default).split(", ")]
    return dict(zip(names, values * len(names) if len(values) == 1 else values, strict=True))


def read_manual():
    properties, signals = defaultdict(dict), defaultdict(set)
    for name in REFERENCE:
        subjects = {}  # by the level of their heading
        for found in TABLE_OR_HEADING.finditer(PAGES[name].read_text()):
            if found["heading"]:
                subjects = {k: v for k, v in subjects.items() if k < found["level"]}
                subjects[found["level"]] = NAMES.findall(found["heading"])
                continue
            choices = [
                *subjects.values(),
                NAMES.findall(found["corner"]),
                (found["of"] or "").split(),
            ]
            for element in next(filter(None, reversed(choices))):
                for row in found["rows"].splitlines():
                    if found["corner"] == "signal":
                        signals[element].add(re.search(r"`([\w-]+)", row)[1])
                    else:
                        properties[element] |= documented_row(row)
    return properties, signals


PROPERTIES, SIGNALS = read_manual()


@functools.cache
def inspect(*arguments):
    return subprocess.check_output(["gst-inspect-1.0", "--no-colors", *arguments], text=True)


def inspected_properties(element):
    listing = re.split(r"^Element (?:Properties|Signals|Actions):", inspect(element), flags=re.M)[1]
    return dict(re.findall(r"^  ([a-z][\w-]*) *: (.*?)(?=^  [a-z]|\Z)", listing, re.M | re.S))


def inspected_default(text):
    if not re.search(r"flags: .*writable", text):
        return READ_ONLY
    if choice := re.search(r'Enum "\w+" Default: -?\d+, "(.*)"', text):
        return choice[1], sorted(re.findall(r"^ +\(-?\d+\): (\S+)", text, re.M))
    default = re.search(r"Default: +(\S+)", text)
    return default and as_value(default[1])


@pytest.fixture(params=sorted(PROPERTIES))
def element(request):
    if absent_elements(request.param):
        pytest.skip(f"no {request.param}")
    return request.param


def test_every_element_is_documented():
    listing = inspect("--plugin", "gpufft") + inspect("--plugin", "sciio")
    built = set(re.findall(r"^  (\w+): ", listing, re.M))
    assert built == {name for name in PROPERTIES if not absent_elements(name)}


def test_properties_with_their_values_and_defaults(element):
    inherited = INHERITED + ["stats"] * element.endswith("sink")
    assert PROPERTIES[element] == {
        name: inspected_default(text)
        for name, text in inspected_properties(element).items()
        if name not in inherited
    }


def test_signals(element):
    assert SIGNALS[element] == set(re.findall(r'^  "([\w-]+)" +(?::|->)', inspect(element), re.M))


def test_every_field_of_stats_is_named(element):
    heading = re.compile(rf"^#+ .*(?<!-)\b{element}\b", re.M)
    page = next(PAGES[name] for name in REFERENCE if heading.search(PAGES[name].read_text()))
    stats = "" if element.endswith("sink") else inspected_properties(element).get("stats", "")
    fields = re.findall(r"^ {30,}([\w-]+): ", stats, re.M)
    assert fields or element in ("frametestsrc", "stacksink", "picturesink")
    text = page.read_text()
    if element.startswith(("gpu", "pixel")):
        text += PAGES["elements.md"].read_text()  # which has the shared table
    assert [field for field in fields if f"`{field}`" not in text] == []


def test_the_commands(manual, backend):
    frames, kernel = np.random.default_rng(0).normal(size=(2, 3, 12, 20)).astype("float32")
    kernel = np.fft.fft2(kernel[0]).astype("complex64")
    np.save("frames.npy", frames)
    np.save("kernel.npy", kernel)
    page = manual("elements.md")
    page.run()
    expected = np.fft.ifft2(np.fft.fft2(frames.astype(float)) * kernel.conj())
    for name in ["filtered.npy"] + ["correlated.npy"] * (backend == "cuda"):
        assert np.linalg.norm(page.load(name) - expected) < 2e-6 * np.linalg.norm(expected)
