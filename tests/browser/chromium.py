"""Drives headless Chromium over its DevTools pipe, and keeps what a page should not have done."""
import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PATIENCE = float(os.environ.get("PATIENCE", 60))
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# It can have no sandbox as root or in most containers, and opens only our own page.
FLAGS = ("--no-sandbox", "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
         "--no-first-run", "--no-proxy-server", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
         "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*")  # It has no internet.
KEYS = {"Tab": (9, ""), "Enter": (13, "\r"), " ": (32, " ")}


class Browser:
    """One tab. `faults` has its errors, and its requests to other origins than those it opened."""

    def __init__(self) -> None:
        program = next((name for name in PROGRAMS if shutil.which(name)), "")
        if not program:
            raise FileNotFoundError("there is no Chromium on the path: run scripts/setup test")
        self.faults: list[str] = []
        self.origins: set[str] = set()
        self.unread, self.asked, self.session = b"", 0, ""
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # It reads descriptor 3, and writes 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *FLAGS,
             f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()
        self.profile.cleanup()

    def receive(self) -> Any:
        assert self.process.stdout
        pipe = self.process.stdout.fileno()
        while b"\0" not in self.unread:
            more = os.read(pipe, 1 << 20) if select.select([pipe], [], [], PATIENCE)[0] else b""
            if not more:
                raise ConnectionError("Chromium does not answer")
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **parameters: object) -> Any:
        assert self.process.stdin
        self.asked += 1
        request = {"id": self.asked, "method": method, "params": parameters,
                   **({"sessionId": self.session} if self.session else {})}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.asked:
            self.notice(message.get("method"), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def notice(self, event: str | None, about: Any) -> None:
        if event == "Runtime.exceptionThrown":
            self.faults.append(describe(about["exceptionDetails"]))
        elif event == "Runtime.consoleAPICalled":
            self.faults.append(f"console.{about['type']}: {about['args']}")
        elif event == "Log.entryAdded" and about["entry"]["level"] in ("warning", "error"):
            self.faults.append(f"{about['entry']['text']} {about['entry'].get('url', '')}")
        elif event == "Network.requestWillBeSent":
            if urlsplit(about["request"]["url"]).netloc not in self.origins:
                self.faults.append(f"a request to {about['request']['url']}")

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {describe(answer['exceptionDetails'])}")
        return answer["result"].get("value")

    def until(self, expression: str) -> Any:
        """Returns its value once that is true."""
        deadline = time.monotonic() + PATIENCE
        while not (value := self.value(expression)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {expression}; the page says:\n"
                                   + self.value("document.body.innerText")[:2000])
            time.sleep(0.05)
        return value

    def leave(self) -> None:
        self.call("Page.navigate", url="about:blank")
        self.until("location.protocol === 'about:'")

    def open(self, url: str) -> None:
        """Loads it afresh, even if only its fragment is new."""
        self.leave()
        self.origins.add(urlsplit(url).netloc)
        self.call("Page.navigate", url=url)
        self.until("location.protocol === 'http:' && document.querySelector('header a') !== null")

    def find(self, selector: str, text: str = "") -> str:
        """Waits for an element that has the text, and returns an expression for it."""
        element = f"{every(selector)}.find(one => one.textContent.includes({json.dumps(text)}))"
        self.until(f"Boolean({element})")
        return element

    def click(self, selector: str, text: str = "") -> None:
        self.value(f"{self.find(selector, text)}.click()")

    def press(self, key: str) -> None:
        code, text = KEYS[key]
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code,
                      text=text)

    def write(self, selector: str, text: str) -> None:
        """Types over what a field holds."""
        field = self.find(selector)
        self.value(f"{field}.focus(), {field}.select()")
        self.call("Input.insertText", text=text)

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def settle(self) -> None:
        """Returns once the page has been laid out and drawn."""
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def photograph(self, path: Path) -> None:
        self.settle()
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


def every(selector: str) -> str:
    return f"[...document.querySelectorAll({json.dumps(selector)})]"


def describe(exception: Any) -> str:
    return str(exception.get("exception", {}).get("description", exception["text"]))
