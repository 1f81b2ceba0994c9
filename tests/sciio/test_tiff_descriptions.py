"""stacksrc on TIFFs that describe their planes: ImageJ's, tifffile's, MetaMorph's and OME's."""

import struct

import pytest
from stack_files import assert_count_reads, assert_frames, buffers_in, sample, truncate

np = pytest.importorskip("numpy")
tifffile = pytest.importorskip("tifffile")

GREY = {"photometric": "minisblack"}
FRAMES = sample((6, 10, 14))
NAMES = ["run.ome.tif", "run_1.ome.tif", "run_2.ome.tif"]


@pytest.mark.parametrize(
    "axes, options",
    [
        ("TZCYX", {"imagej": True}),
        ("TZCYX", {"imagej": True, "truncate": True}),
        ("TZCYX", {"ome": True}),
        ("TCZYX", {"ome": True, "compression": "zlib"}),
        ("CZTYX", {"ome": True}),
        ("TCZYX", {}),
    ],
    ids=str,
)
def test_channels_are_not_mixed(read, tif, axes, options):
    array = sample((3, 2, 5, 10, 14))
    tifffile.imwrite(tif, array, metadata={"axes": axes}, **options)
    channels = np.moveaxis(array, axes.index("C"), 0).reshape(
        array.shape[axes.index("C")], -1, 10, 14
    )
    assert f"channel=0 to channel={len(channels) - 1}" in read(tif, fails=True)
    assert_frames(read(tif, "channel=0", "frames-per-buffer=4"), channels[0])
    assert_frames(read(tif, "channel=1", "start=2"), channels[1, 2:])
    assert_frames(read(f"{tif}::all"), array)


def test_a_few_channels_and_nothing_else(read, tif):
    tifffile.imwrite(tif, FRAMES[:2], imagej=True)
    assert "::all after location reads every page" in read(tif, fails=True)
    assert_frames(read(tif, "channel=1"), FRAMES[1])
    assert "Only HDF5 files have datasets" in read(f"{tif}::dark", fails=True)


def test_imagej_with_another_order(read, tif):
    text = "ImageJ=1.54f\nimages=6\nchannels=2\nslices=3\norder=zct\n"
    tifffile.imwrite(tif, FRAMES, description=text, metadata=None)
    assert_frames(read(tif, "channel=1"), FRAMES[3:])


def test_a_truncated_hyperstack(read, tif):
    tifffile.imwrite(tif, FRAMES.reshape(3, 2, 10, 14), imagej=True, metadata={"axes": "TCYX"})
    truncate(tif, tif.read_bytes().index(FRAMES[3].tobytes()) + 10)
    assert_count_reads(read, f"{tif}::channel=0", FRAMES[[0, 2]], "truncated")
    assert_count_reads(read, f"{tif}::channel=1", FRAMES[[1]], "truncated")


def test_ome_channels_by_name(read, tif):
    array = FRAMES.reshape(3, 2, 10, 14)
    metadata = {"axes": "TCYX", "Channel": {"Name": ["Cy5 & DAPI", "488"]}}
    tifffile.imwrite(tif, array, ome=True, metadata=metadata)
    assert "by name: Cy5 & DAPI (0), 488 (1)" in read(tif, fails=True)
    assert_frames(read(tif, "channel=488"), array[:, 1])


def test_ome_in_colour(read, tif):
    array = sample((2, 10, 14, 3), "u1")
    tifffile.imwrite(tif, array, ome=True, photometric="rgb", metadata={"axes": "TYXS"})
    assert "in colour" in read(tif, fails=True)
    assert_frames(read(tif, "channel=green"), array[..., 1])


def test_ome_images_follow_one_another(read, tif):
    with tifffile.TiffWriter(tif, ome=True) as writer:
        for part in FRAMES[:4], FRAMES[4:]:
            writer.write(part.reshape(-1, 2, 10, 14), metadata={"axes": "TCYX"}, **GREY)
    assert_frames(read(tif, "channel=1"), FRAMES[1::2])


def ome(uuid, content):
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return (
        f'<?xml version="1.0"?><!-- A remark --><OME xmlns="{schema}" UUID="{uuid}">{content}</OME>'
    )


def image(places, times=6):
    """`places` has the file and the page of each time."""
    planes = "".join(
        f'<TiffData FirstT="{time}" IFD="{page}"><UUID FileName="{NAMES[part]}">urn:{part}</UUID>'
        "</TiffData>"
        for time, (part, page) in places.items()
    )
    sizes = f'SizeX="14" SizeY="10" SizeC="1" SizeZ="1" SizeT="{times}"'
    return f'<Image><Pixels DimensionOrder="XYCZT" Type="uint16" {sizes}>{planes}</Pixels></Image>'


IN_ORDER = {time: divmod(time, 2) for time in range(6)}


def write_part(folder, part, content, uuid=None):
    text = ome(uuid or f"urn:{part}", content)
    pages = FRAMES[2 * part : 2 * part + 2]
    tifffile.imwrite(folder / NAMES[part], pages, ome=False, metadata=None, description=text)


@pytest.fixture
def run(tif):
    """A folder with FRAMES in three files, which is not the working one."""
    folder = tif.parent / "run"
    folder.mkdir()
    for part in range(3):
        write_part(folder, part, image(IN_ORDER))
    return folder


def test_any_part_gives_the_whole_once(read, run):
    for name in [*NAMES, "*.tif"]:
        assert_frames(read(f"run/{name}", "frames-per-buffer=4"), FRAMES)
    assert_frames(read(f"run/{NAMES[1]}::all"), FRAMES[2:4])
    assert_frames(read((run / NAMES[1]).rename(run / "renamed.tif")), FRAMES)


def test_planes_in_any_order(read, run):
    order = [5, 0, 3, 1, 4, 2]
    write_part(run, 0, image({time: divmod(order[time], 2) for time in order}))
    assert_frames(read(run / NAMES[0]), FRAMES[order])


@pytest.mark.parametrize("holder", ["run.companion.ome", NAMES[0]])
def test_the_xml_in_another_file(read, run, holder):
    (run / "run.companion.ome").write_text(ome("urn:xml", image(IN_ORDER)))
    write_part(run, 1, f'<BinaryOnly MetadataFile="{holder}" UUID="urn:xml"/>')
    assert_frames(read(run / NAMES[1]), FRAMES)
    (run / holder).unlink()
    assert f"Its OME-XML is in {run / holder}" in read(run / NAMES[1], fails=True)


def test_a_file_for_each_position(read, run):
    positions = "".join(image({0: (part, 0), 1: (part, 1)}, 2) for part in range(3))
    for part in range(3):
        write_part(run, part, positions)
    assert_frames(read(run / NAMES[1]), FRAMES[2:4])
    assert_frames(read(run / "*.tif"), FRAMES)


def test_a_part_that_is_of_no_use(read, run):
    first, second = run / NAMES[0], run / NAMES[1]
    truncate(second, second.read_bytes().index(FRAMES[3].tobytes()) + 10)
    assert_count_reads(read, first, FRAMES[:3], f"{second}: The file is truncated")
    write_part(run, 1, image(IN_ORDER), uuid="urn:other")
    assert_count_reads(read, first, FRAMES[:2], "belongs to another image")
    second.unlink()
    assert_count_reads(read, first, FRAMES[:2], f"{second}: This part of the image is missing")
    assert_frames(read(first, "start=4"), FRAMES[4:])


def test_planes_that_were_not_saved(read, watch, run):
    write_part(run, 0, image({time: IN_ORDER[time] for time in (0, 1, 4)}))
    assert_frames(read(run / NAMES[0], warns="3 of the 6 frames"), FRAMES[[0, 1, 4]])
    assert [first for first, _, _ in buffers_in(watch(run / NAMES[0]))] == [0, 1, 4]


@pytest.mark.parametrize(
    "content, cause",
    [
        ("<Image>", "mismatched tag"),
        (image({6: (0, 0)}), "outside its image"),
        (image(IN_ORDER).replace("XYCZT", "XY"), "DimensionOrder"),
    ],
)
def test_damaged_xml(read, run, content, cause):
    write_part(run, 0, content)
    assert cause in read(run / NAMES[0], fails=True)
    assert_frames(read(f"{run / NAMES[0]}::all"), FRAMES[:2])


def test_a_part_is_not_overwritten(launch, run):
    line = f"stacksrc location=run/{NAMES[0]} ! stacksink location=run/{NAMES[2]} overwrite=true"
    assert "reads the same file" in launch(line.split(), fails=True).output


def write_stk(path, frames, compression=1):
    """The directory, UIC2's six numbers for each plane, and the planes, in two strips each."""
    height, width = frames.shape[1:]
    half, start = frames[0].nbytes // 2, 256 + 24 * len(frames)
    tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 16), (259, 3, 1, compression)]
    tags += [(262, 3, 1, 1), (273, 4, 2, 240), (278, 4, 1, height // 2), (279, 4, 2, 248)]
    tags += [(33629, 5, len(frames), 256)]
    head = b"II*\0" + struct.pack("<IH", 8, len(tags))
    head += b"".join(struct.pack("<HHII", *tag) for tag in tags)
    strips = struct.pack("<4I", start, start + half, half, half)
    planes = struct.pack("<6I", 0, 1, 2460000, 0, 2460000, 0) * len(frames)
    path.write_bytes(head.ljust(240, b"\0") + strips + planes + frames.tobytes())


def test_metamorph(read, tif):
    write_stk(tif, FRAMES)
    assert_frames(read(tif), FRAMES)
    truncate(tif, -1)
    assert_count_reads(read, tif, FRAMES[:5], "truncated")


def test_compressed_metamorph_is_not_taken_for_one_frame(read, tif):
    """In PackBits, each pair of bytes here stands for two that are equal."""
    write_stk(tif, np.full((6, 10, 14), 0x07FF, "<u2"), compression=32773)
    assert_count_reads(read, tif, np.full((1, 10, 14), 0x0707), "stack of 6 planes")
