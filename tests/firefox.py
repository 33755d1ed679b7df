"""The installed Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import base64
import json
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import cv2
import numpy as np
from websockets.sync.client import connect

_PATIENCE_S = 120


class Firefox:
    """One tab. `faults` collects what its pages log or throw."""

    def __init__(self, socket, downloads):
        self._socket, self._numbers, self.downloads, self.faults = socket, count(1), downloads, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self._tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(_PATIENCE_S))).get("id") != number:
            self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, path):
        for url in ("about:blank", path.as_uri()):
            self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def value(self, expression):
        text = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        target = {"context": self._tab}
        result = self.send("script.evaluate", expression=text, target=target, awaitPromise=True)
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def wait_for(self, expression):
        return eventually(lambda: self.value(expression), expression)

    def press(self, keys):
        steps = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keys", "actions": steps}]
        self.send("input.performActions", context=self._tab, actions=actions)

    def picture_of(self, selector):
        locator = {"type": "css", "value": selector}
        node = self.send("browsingContext.locateNodes", context=self._tab, locator=locator)
        clip = {"type": "element", "element": {"sharedId": node["nodes"][0]["sharedId"]}}
        shot = self.send(
            "browsingContext.captureScreenshot", context=self._tab, origin="document", clip=clip
        )
        png = np.frombuffer(base64.b64decode(shot["data"]), np.uint8)
        return cv2.imdecode(png, cv2.IMREAD_COLOR)


def eventually(condition, what):
    deadline = time.monotonic() + _PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


@contextmanager
def running(program, profile):
    """Offline, and with pages that start paused."""
    preferences = {
        "ui.prefersReducedMotion": 1,
        "network.dns.disabled": True,
        "dom.ipc.processPrelaunch.enabled": False,
        "browser.newtab.preload": False,
        "browser.download.folderList": 2,
        "browser.download.dir": str(profile),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f"user_pref({json.dumps([*one])[1:-1]});\n" for one in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    flags = ["--headless", "--offline", "--no-remote", "--remote-debugging-port", "0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = profile / "WebDriverBiDiServer.json"
    with subprocess.Popen([program, *flags, "--profile", profile], **quiet) as process:
        try:
            eventually(lambda: server.exists() and "}" in server.read_text(), "Firefox to start")
            port = json.loads(server.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket, profile)
        finally:
            process.terminate()
