"""picturesink. tests/gpufft/test_command.py has its movies, and the inputs that it spares."""

import pytest
from manual_runner import has_element
from PIL import Image


@pytest.fixture
def save(launch):
    if not has_element("pngenc"):
        pytest.skip("no pngenc")

    def run(settings, frames=3, **options):
        source = f"frametestsrc num-buffers={frames} ! video/x-sciframe,width=32,height=16"
        return launch(f"{source} ! gpurender ! pngenc ! picturesink {settings}".split(), **options)

    return run


def test_a_name_with_no_number_gets_the_first_picture(save, tmp_path):
    save("location=%d-100%%.png")
    assert "only the first picture" in save("location=one.png").output
    assert (tmp_path / "one.png").read_bytes() == (tmp_path / "0-100%.png").read_bytes()
    assert [Image.open(path).size for path in tmp_path.iterdir()] == [(32, 16)] * 4


def test_a_file_that_a_number_could_reach_is_refused_at_the_start(save, tmp_path):
    (tmp_path / "7.png").write_text("kept")
    assert "7.png: The file exists" in save("location=%d.png", fails=True).output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_run_with_no_picture_fails_and_replaces_nothing(save, tmp_path):
    (tmp_path / "a.png").write_text("kept")
    assert "not written" in save("location=a.png overwrite=true", 0, fails=True).output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
