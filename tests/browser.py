"""Opens pages in a headless Chromium that can reach nothing but files."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver")

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
)
Keys = webdriver.Keys
DESKTOP, PHONE = 1280, 390
UNITS = {"": 1, "%": 0.01, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "B": 1}
UNITS |= {unit: 1024**power for power, unit in enumerate(("KiB", "MiB", "GiB", "TiB"), 1)}


def shows(text, value):
    """Whether a figure such as "1.23 ms" or "42 %" is the value, rounded to its last digit."""
    if text in ("-", "unknown"):
        return value is None if text == "unknown" else abs(value or 0) < 1e-9
    digits, unit = re.fullmatch(r"([-+]?[\d,.]+) ?(\S*)", text).groups()
    last_digit = 10 ** -len(digits.partition(".")[2])
    return abs(float(digits.replace(",", "")) - value / UNITS[unit]) <= 0.501 * last_digit


class Browser:
    """A section is named by its id, which is its heading in lower case with dashes."""

    def __init__(self, scratch):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (*FLAGS, f"--user-data-dir={scratch}"):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(
            service=webdriver.chrome.service.Service(shutil.which("chromedriver")), options=options
        )
        self.address = None

    def quit(self):
        self.driver.quit()

    def open(self, path, width=DESKTOP, dark=False):
        """Loads a page, and checks it."""
        self.driver.get("about:blank")
        self.problems()
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.address = Path(path).resolve().as_uri()
        self.driver.get(self.address)
        self.check()
        return self

    def problems(self):
        """What the console got since the last call, and the requests for anything but the page."""
        found = [entry["message"] for entry in self.driver.get_log("browser")]
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                address = event["params"]["request"]["url"]
                if address != self.address and not address.startswith("data:"):
                    found.append(f"request for {address}")
        return found

    def check(self):
        """The console is empty, nothing was requested, and the page fits the window's width."""
        self.settle()
        problems = self.problems()
        assert not problems, problems
        excess = self.run("return document.documentElement.scrollWidth - innerWidth")
        assert excess <= 0, f"the page is {excess} pixels wider than the window"

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def text(self, selector="body"):
        """As the reader sees it."""
        return self.run("return document.querySelector(arguments[0]).innerText", selector)

    def tiles(self):
        return dict(zip(self.texts(".tile span"), self.texts(".tile b"), strict=True))

    def table(self, section, index=0):
        """The rows of a section's table, each as a dictionary by the header's cells."""
        header, *rows = self.run(
            "const table = document.getElementById(arguments[0]).querySelectorAll('table');"
            "return [...table[arguments[1]].rows].map(r => [...r.cells].map(c => c.textContent))",
            section,
            index,
        )
        return [dict(zip(header, row, strict=True)) for row in rows]

    def tips(self, section):
        """What the dots and bars of a section's charts say under the pointer."""
        return self.texts(f"[id='{section}'] .wide svg title")

    def screenshot(self, path):
        """Of the whole page."""
        size = self.driver.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
        settings = {"captureBeyondViewport": True, "clip": {**size, "scale": 1}}
        picture = self.driver.execute_cdp_cmd("Page.captureScreenshot", settings)
        Path(path).write_bytes(base64.b64decode(picture["data"]))

    def print_to(self, path):
        document = self.driver.execute_cdp_cmd("Page.printToPDF", {})
        Path(path).write_bytes(base64.b64decode(document["data"]))
