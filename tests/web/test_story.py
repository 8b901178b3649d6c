"""From a first crash to a bucket that holds a whole bug: the stock client, real programs, and
Selenium with the selectors that scripts for FuzzManager use."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from support.server import PASSWORD
from support.stock import crash_info
from support.tools import require

CRASH_LINK = '//td/a[contains(@href,"/crashmanager/crashes/")]'
CREATE = '//a[contains(@href,"/signatures/new/")]'


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for source in (Path(__file__).parent / "programs").glob("*.cpp"):
        subprocess.run(
            [require("clang++"), "-g", "-fsanitize=address", source, "-o", folder / source.stem], check=True
        )
    return folder


@pytest.fixture(scope="module")
def overflows(programs):
    """Twenty random inputs whose length byte claims a little more than they hold, with their logs."""
    chance = random.Random(2)
    found = []
    for index in range(20):
        body = chance.randbytes(chance.randrange(1, 60))
        path = programs / f"input-{index}.bin"
        path.write_bytes(bytes([chance.randrange(256), len(body) + chance.randrange(1, 9)]) + body)
        found.append((path, crash_log(programs / "records", path)))
    return found


def crash_log(*command):
    done = subprocess.run(command, capture_output=True, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    assert b"ERROR: AddressSanitizer" in done.stderr
    return done.stderr


class Browser:
    """It never waits for an element: a page must be there when WebDriver says that it has loaded."""

    def __init__(self, driver, url):
        self.driver, self.url = driver, url

    def open(self, path):
        self.driver.get(self.url + path)

    def arrives_at(self, path):
        assert self.driver.current_url == self.url + path

    def click(self, by, selector):
        self.driver.find_element(by, selector).click()

    def text(self, xpath):
        return self.driver.find_element(By.XPATH, xpath).text

    def figure(self, label):
        return self.text(f'//dt[text()="{label}"]/following-sibling::dd')

    def save(self, bucket):
        self.click(By.NAME, "submit_save")
        self.arrives_at(f"/crashmanager/signatures/{bucket}/")


@pytest.fixture
def person(server):
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1400,600"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver"))) as driver:
        yield Browser(driver, server.url)
        assert driver.get_log("browser") == []


@pytest.mark.parametrize("choice", ["first", "last"], ids=["first proposal", "last proposal"])
def test_a_person_triages_what_the_stock_client_submits(
    server, collector, person, programs, overflows, choice
):
    server.add_user("demo")
    person.open("/")
    person.arrives_at("/login/?next=/")
    person.driver.find_element(By.NAME, "username").send_keys("demo")
    person.driver.find_element(By.NAME, "password").send_keys(PASSWORD)
    person.click(By.TAG_NAME, "button")
    person.arrives_at("/crashmanager/crashes/")
    assert person.text("//main//h2") == "No crashes yet"

    null_crash = collector.submit(crash_info(crash_log(programs / "null_pointer")))["id"]
    person.driver.refresh()
    person.click(By.XPATH, CRASH_LINK)
    person.arrives_at(f"/crashmanager/crashes/{null_crash}/")
    person.click(By.XPATH, CREATE)
    person.save(bucket=1)
    assert (person.figure("Size"), person.figure("Issue")) == ("1", "Not filed")
    person.click(By.LINK_TEXT, "Signatures")
    assert "read_timeout" in person.text('//td/a[@class="row-link"][@href="/crashmanager/signatures/1/"]')

    ids = [collector.submit(crash_info(log), str(path))["id"] for path, log in overflows]
    person.open("/crashmanager/crashes")
    person.click(By.XPATH, f'{CRASH_LINK}[text()="{ids[0]}"]')
    person.click(By.XPATH, CREATE)
    person.save(bucket=2)
    assert 0 < int(person.figure("Size")) < 20

    for _ in range(4):
        person.click(By.LINK_TEXT, "Optimize")
        position = "1" if choice == "first" else "last()"
        person.click(By.XPATH, f'(//a[text()="Edit with Changes"])[{position}]')
        person.save(bucket=2)
        if person.figure("Size") == "20":
            break
    assert person.figure("Size") == "20"
    assert {crash["id"] for crash in server.get("/crashes", bucket=2)["crashes"]} == set(ids)
    assert server.get(f"/crashes/{null_crash}")["crash"]["bucket"] == 1

    symptoms = json.loads(person.text('//section[.//h2="Signature"]//pre'))["symptoms"]
    [names] = [symptom["functionNames"] for symptom in symptoms if symptom["type"] == "stackFrames"]
    above = names[: names.index("validate")]
    assert above and set(above) <= {"?", "???"}
    assert names[len(above) + 1] == "main"
