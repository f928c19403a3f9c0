"""200 scripted participants at once on this machine's loopback address: waits, memory, and 20 kills.

Usage: python benchmarks/online_load.py [steady] [kills]
"""

import asyncio
import contextlib
import json
import random
import secrets
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import quick
from online import Server, key_for, make_request, report_on

from hazardlab import experiment

PEOPLE, KILLS = 200, 20
ARRIVING_S, STEADY_S = 20, 60
TRIAL_S = 1
PROTOCOL = quick.triangles(1000, {"feedback_s": 0.3, "gap_s": 0.2})  # as long as the paper's


class Participant:
    """Reconnects as the page does, and remembers every answer that the server acknowledged."""

    def __init__(self, number, server):
        self.platform_id, self.server = f"p{number}", server
        self.ticket, self.page = secrets.token_hex(16), secrets.token_hex(16)
        self.random = random.Random(number)
        self.acknowledged, self.waits, self.asked_again, self.is_playing = {}, [], 0, False

    async def take_part(self, delay_s):
        await asyncio.sleep(delay_s)
        address = f"ws://127.0.0.1:{self.server.port}/session"
        while True:
            with contextlib.suppress(OSError, WebSocketException):
                async with connect(address, proxy=None, ping_interval=None) as socket:
                    await self._play(socket)
            self.is_playing = False
            await asyncio.sleep(self.random.uniform(0.5, 1.5))

    async def _play(self, socket):
        await socket.send(
            json.dumps(make_request("join", f"?id={self.platform_id}", self.ticket, page=self.page))
        )
        batch = json.loads(await socket.recv())
        while True:
            assert batch["type"] == "batch", batch
            received, asked = time.monotonic(), batch["cues"][-1]
            self.asked_again += asked["is_stimulus"] and asked["trial"] in self.acknowledged
            if asked["is_stimulus"]:
                await asyncio.sleep(TRIAL_S * self.random.uniform(0.8, 1.2))
            report = report_on(batch, received, key_for(asked, self._choose))
            await socket.send(json.dumps(report))
            batch = json.loads(await socket.recv())
            if asked["is_stimulus"]:
                self.is_playing = True
                self.waits.append((report["sent"], time.monotonic() - report["sent"]))
                response_s = report["answer"]["time"] - report["shown"][-1]["time"]
                self.acknowledged[asked["trial"]] = (report["answer"]["key"], response_s)

    def _choose(self, _trial):
        return self.random.choice(["left", "right"])


@contextlib.asynccontextmanager
async def crowd(server):
    people = [Participant(number, server) for number in range(PEOPLE)]
    async with asyncio.TaskGroup() as group:
        delays = np.linspace(0, ARRIVING_S, PEOPLE)
        tasks = [group.create_task(one.take_part(delay)) for one, delay in zip(people, delays, strict=True)]
        await playing(people, PEOPLE)
        yield people
        for task in tasks:
            task.cancel()


async def playing(people, count):
    async with asyncio.timeout(300):
        while sum(person.is_playing for person in people) < count:
            await asyncio.sleep(0.05)


def spread(waits_s):
    median, high, most = 1000 * np.percentile(waits_s, [50, 99, 100])
    return f"{len(waits_s):,} trials, median {median:.1f} ms, 99th percentile {high:.1f}, longest {most:.0f}"


def audit(server, people):
    lost = repeated = 0
    for person in people:
        log = server.log(person.platform_id).set_index("trial")
        repeated += person.asked_again + int(log.index.duplicated().sum())
        for trial, (choice, response_s) in person.acknowledged.items():
            is_kept = trial in log.index and log["choice"][trial] == choice
            lost += not (is_kept and abs(log["response_time"][trial] - response_s) < 1e-5)
    answers = sum(len(person.acknowledged) for person in people)
    sessions = len(experiment.summarise(server.data))  # scores each log again, and refuses a wrong one
    print(f"  {answers:,} acknowledged answers in {sessions} sessions: {lost} lost, {repeated} repeated")


async def steady(server):
    process = psutil.Process(server.process.pid)
    async with crowd(server) as people:
        everyone_in, cpu_s = time.monotonic(), sum(process.cpu_times()[:2])
        await asyncio.sleep(STEADY_S)
        memory, share = process.memory_info().rss, (sum(process.cpu_times()[:2]) - cpu_s) / STEADY_S
    waits = [wait for person in people for wait in person.waits]
    print(f"From an answer to the next screen, with {PEOPLE} playing:")
    print("  while they arrive:", spread([wait for sent, wait in waits if sent < everyone_in]))
    print("  once all are in:", spread([wait for sent, wait in waits if sent >= everyone_in]))
    print(f"  the server takes {memory / 1e6:.0f} MB and {share:.0%} of a core")
    audit(server, people)


async def kills(server):
    chance = random.Random(0)
    async with crowd(server) as people:
        for number in range(1, KILLS + 1):
            await asyncio.sleep(chance.uniform(0, 1))
            server.kill()
            await asyncio.to_thread(server.start)
            restarted = time.monotonic()
            # Most kills come while some are playing and the others' sessions are being opened.
            await playing(people, PEOPLE if number % 10 == 0 else chance.randint(10, 100))
        print(
            f"{KILLS} kills. After the last, all were playing again in {time.monotonic() - restarted:.0f} s"
        )
    audit(server, people)


if __name__ == "__main__":
    for part in (steady, kills):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder, Server(Path(folder), PROTOCOL) as running:
                asyncio.run(part(running))
