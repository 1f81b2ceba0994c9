"""The page of gpufft view, in a headless Chromium."""

import base64
import shutil

import numpy as np
import pytest
from viewing import FOCUS, OPTICS, grey, hologram, likeness, propagated

CHROMIUM_OPTIONS = [
    "--headless",
    "--no-sandbox",  # which cannot start as root, or in a container
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--window-size=1280,860",
    # It is to reach nothing but the test's own server.
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NAME = '<img src=x onerror=alert(1)><b>&amp;%s".npy'

# The canvas, cut to the frame and scaled to its pixels.
READ_PICTURE = """
    const from = document.getElementById("picture"), side = Math.min(from.width, from.height);
    const to = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
    to.getContext("2d").drawImage(
        from, (from.width - side) / 2, (from.height - side) / 2, side, side, 0, 0, 128, 128);
    return to.toDataURL().split(",")[1];
"""


@pytest.fixture
def browser(cleanup, tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("no chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    for option in CHROMIUM_OPTIONS:
        options.add_argument(option)
    return cleanup.enter_context(webdriver.Chrome(options, webdriver.ChromeService(driver)))


def test_a_hologram_is_focused_on_the_page(browser, view, tmp_path):
    from selenium.webdriver import ActionChains, Keys

    np.save(tmp_path / NAME, hologram())
    run = view("focus", NAME, *OPTICS, "distance=-4mm")
    wait_until = run.process.wait_until

    def find(name):
        return browser.find_element("id", name)

    def expected_at(distance):
        return abs(propagated(np.sqrt(hologram().astype(float)), distance))

    def shows(distance):
        picture = grey(base64.b64decode(browser.execute_script(READ_PICTURE)))
        rows = slice(116)  # above the scale bar
        return picture.std() > 0 and likeness(picture[rows], expected_at(distance)[rows]) > 0.98

    def distance():
        return run.values["gpufresnel.distance"]

    browser.get(run.url.removesuffix(run.root))
    assert "Open the whole URL" in browser.page_source and "canvas" not in browser.page_source
    browser.get_log("browser")

    browser.get(run.url)
    wait_until(lambda: find("input").text and shows(-4e-3))
    assert find("input").text == NAME and browser.title.startswith(NAME)
    assert browser.find_elements("css selector", "h1 *, b, [onerror]") == []
    assert find("gpufresnel.distance").get_property("value") == "-4 mm"

    slider = find("gpufresnel.distance.slider")
    ActionChains(browser).drag_and_drop_by_offset(
        slider, 3 * slider.size["width"] // 8, 0
    ).perform()
    wait_until(lambda: -1.5e-3 < distance() < 0 and shows(distance()))
    assert not shows(-4e-3)

    find("autofocus").click()
    wait_until(lambda: abs(distance() - FOCUS) < 1e-4 and shows(distance()))
    browser.save_screenshot(tmp_path / "focused.png")

    # A bare number has the unit that the field showed.
    wait_until(lambda: find("gpufresnel.distance").get_property("value").endswith(" mm"))
    find("gpufresnel.distance").click()
    find("gpufresnel.distance").send_keys("-3", Keys.ENTER)
    wait_until(lambda: distance() == -3e-3 and shows(-3e-3))
    find("gpufresnel.wavelength").click()
    find("gpufresnel.wavelength").send_keys("<i>", Keys.ENTER)
    wait_until(lambda: "wavelength=<i> is not a number" in find("controls").text)

    ActionChains(browser).move_to_element_with_offset(find("picture"), 2, 2).click().perform()
    wait_until(lambda: "· value " in find("side-text").text)
    value = float(find("side-text").text.split()[-1])
    assert value == pytest.approx(expected_at(-3e-3)[64, 64], rel=1e-4)

    find("snapshot").click()
    wait_until(lambda: list(tmp_path.glob("*_*.png")))
    np.testing.assert_array_equal(grey(next(tmp_path.glob("*_*.png")).read_bytes()), run.snapshot())

    assert [line for line in browser.get_log("browser") if "422" not in line["message"]] == []
    run.process.interrupt()
