"""A real Syncthing that knows one folder and one peer, and speaks only on loopback."""

import json
import os
import socket
import subprocess
import time
import urllib.request

_CONFIG = """<configuration version="51">
  <folder id="vault" path="{folder}" rescanIntervalS="0" fsWatcherEnabled="false">
    <device id="{id}"/><device id="{peer_id}"/>
    <minDiskFree unit="%">0</minDiskFree><maxConflicts>-1</maxConflicts>
    <pullerDelayS>0</pullerDelayS><pullerPauseS>1</pullerPauseS>
  </folder>
  <device id="{id}"><address>tcp://127.0.0.1:{port}</address></device>
  <device id="{peer_id}"><address>tcp://127.0.0.1:{peer_port}</address><numConnections>1</numConnections></device>
  <gui enabled="true" tls="false"><address>127.0.0.1:{api_port}</address><apikey>{key}</apikey></gui>
  <options>
    <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled><localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled><natEnabled>false</natEnabled><stunKeepaliveStartS>0</stunKeepaliveStartS>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH><crashReportingEnabled>false</crashReportingEnabled>
    <urAccepted>-1</urAccepted><announceLANAddresses>false</announceLANAddresses><startBrowser>false</startBrowser>
    <reconnectionIntervalS>5</reconnectionIntervalS><setLowPriority>false</setLowPriority>
  </options>
</configuration>"""


def until(condition, what):
    deadline = time.monotonic() + 90
    while True:
        try:
            if condition():
                return
        except OSError:  # Not listening yet, or a file was replaced while it was being compared.
            pass
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Syncthing:
    def __init__(self, program, home, folder):
        self._program, self._home, self._folder, self._process = program, home, folder, None
        self._key, self._api_port, self.port = os.urandom(16).hex(), _free_port(), _free_port()
        subprocess.run([program, "generate", "--home", home, "--no-port-probing"], capture_output=True, check=True)
        self.id = subprocess.check_output([program, "device-id", "--home", home], text=True).strip()

    def start(self, peer):
        values = {"id": self.id, "port": self.port, "api_port": self._api_port, "key": self._key}
        config = _CONFIG.format(folder=self._folder, peer_id=peer.id, peer_port=peer.port, **values)
        (self._home / "config.xml").write_text(config)
        command = [self._program, "serve", "--home", self._home, "--no-browser", "--no-restart", "--no-upgrade"]
        with open(self._home / "log", "w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(lambda: self.call("GET", "db/status?folder=vault")["state"] == "idle", "Syncthing has started")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(30)

    def call(self, method, path):
        address = f"http://127.0.0.1:{self._api_port}/rest/{path}"
        request = urllib.request.Request(address, method=method, headers={"X-API-Key": self._key})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def scan(self):
        self.call("POST", "db/scan?folder=vault")

    def is_idle(self):
        status = self.call("GET", "db/status?folder=vault")
        return status["state"] == "idle" and not status["needTotalItems"]
