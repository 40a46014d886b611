"""Six emulated STS3215 servos on a pseudo-terminal, and a camera on loopback.

They speak Feetech's protocol to LeRobot's unmodified driver. How they move, how their load rises
and how an unpowered arm sinks are guesses, and no measurement of a real arm.
"""

import base64
import gc
import json
import os
import select
import threading
import time
import tty
from pathlib import Path

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
RANGES = ((750, 3350), (900, 3200), (950, 3150), (900, 3200), (0, 4095), (2040, 3500))
OFFSETS = (-1100, 640, 17, -3, 1500, -2000)
HOME = dict(zip(JOINTS, (0.0, -10.0, 10.0, 5.0, 0.0, 45.0)))
COUNTS_A_DEGREE = 4095 / 360
VOLTAGE, OVERHEAT, OVERCURRENT, OVERLOAD = 1, 4, 8, 32

_PING, _READ, _WRITE, _SYNC_READ, _SYNC_WRITE = 1, 2, 3, 0x82, 0x83
_TORQUE, GOAL, _PRESENT, _LOAD, _TEMPERATURE, _STATUS, _CURRENT = 40, 42, 56, 60, 63, 65, 69
_SPEED, _SINKING = 3000.0, 2000.0
"""In counts a second."""


class Servo:
    def __init__(self, number, low, high, offset):
        self.memory = bytearray(128)
        self.memory[0:2], self.memory[5], self.memory[7] = (3, 10), number, 250
        self.memory[21], self.memory[_TEMPERATURE], self.memory[62] = 32, 31, 121
        for address, value in ((3, 777), (9, low), (11, high), (31, _signed(offset, 11))):
            self.put(address, value)
        self.low, self.high = low, high
        self.position = (low + high) / 2
        self.floor = None
        """Where it sinks to without torque. None if gravity leaves it alone."""
        self.sag = 0.0
        """How many counts below its goal its load keeps it, as with LeRobot's gains."""
        self.stops = (float("-inf"), float("inf"))
        """Whatever is in its way."""
        self.silent, self.alarm = False, 0
        self.forgets = False
        """Whether a new goal clears its alarm of load."""
        self.writes = []
        """Each as its time, its address and its value."""
        self.jumps = []
        """How far the goal was from the joint, each time that the torque came on."""

    def put(self, address, value):
        self.memory[address : address + 2] = int(value).to_bytes(2, "little")

    @property
    def goal(self):
        return int.from_bytes(self.memory[GOAL : GOAL + 2], "little")

    @property
    def goals(self):
        return [(at, value) for at, address, value in self.writes if address == GOAL]

    @property
    def powered(self):
        return bool(self.memory[_TORQUE])

    @property
    def degrees(self):
        return (self.position - (self.low + self.high) / 2) / COUNTS_A_DEGREE

    def lose_power(self):
        self.memory[_TORQUE] = 0

    def write(self, address, data):
        was = self.powered
        self.writes.append((time.monotonic(), address, int.from_bytes(data, "little")))
        self.memory[address : address + len(data)] = data
        if self.forgets and address == GOAL:
            self.alarm &= ~OVERLOAD
        if self.powered and not was:
            self.jumps.append(abs(self.goal - self.position))

    def read(self, address, size):
        error = self.goal - self.position if self.powered else 0
        load = min(abs(error) * 6, 1000)
        self.put(_PRESENT, round(self.position))
        self.put(_LOAD, _signed(round(load if error > 0 else -load), 10))
        self.put(_CURRENT, load / 4)
        self.memory[_STATUS] = self.alarm
        return bytes(self.memory[address : address + size])

    def advance(self, seconds):
        if self.powered:
            aim, most = min(max(self.goal - self.sag, self.low), self.high), _SPEED * seconds
        else:
            aim, most = self.position if self.floor is None else self.floor, _SINKING * seconds
        moved = self.position + min(max(aim - self.position, -most), most)
        self.position = min(max(moved, self.stops[0]), self.stops[1])


class Bus:
    """One arm. `port` is a link, so that the cable can be pulled and put back."""

    def __init__(self, folder, name):
        self.name, self.port = name, str(Path(folder, f"tty-{name}"))
        self.servos = [Servo(n + 1, *RANGES[n], OFFSETS[n]) for n in range(len(JOINTS))]
        self._last_s, self._lock = time.monotonic(), threading.Lock()
        calibration = {
            joint: {
                "id": n + 1,
                "drive_mode": 0,
                "homing_offset": OFFSETS[n],
                "range_min": a,
                "range_max": b,
            }
            for n, (joint, (a, b)) in enumerate(zip(JOINTS, RANGES))
        }
        Path(folder, f"{name}.json").write_text(json.dumps(calibration))
        self.plug()

    def __getitem__(self, joint):
        self._advance()
        return self.servos[JOINTS.index(joint)]

    def plug(self):
        # Collecting all that earlier tests left would halt this thread, and the driver time out.
        gc.freeze()
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.symlink(os.ttyname(self._ends[1]), self.port)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._thread.join()
            gc.unfreeze()
            os.remove(self.port)
            for end in self._ends:
                os.close(end)

    def _advance(self):
        with self._lock:
            last_s, self._last_s = self._last_s, time.monotonic()
            for servo in self.servos:
                servo.advance(self._last_s - last_s)

    def _serve(self):
        pending, end = b"", self._ends[0]
        while not self._unplugged.is_set():
            if select.select([end], [], [], 0.05)[0]:
                pending += os.read(end, 4096)
            while len(pending) > 3 and len(pending) >= pending[3] + 4:
                packet, pending = pending[: pending[3] + 4], pending[pending[3] + 4 :]
                assert packet[:2] == b"\xff\xff" and _checksum(packet[2:-1]) == packet[-1], packet
                self._advance()
                os.write(end, b"".join(self._answer(packet[2], packet[4], packet[5:-1])))

    def _answer(self, number, instruction, data):
        heard = {n + 1: servo for n, servo in enumerate(self.servos) if not servo.silent}

        def reply(number, payload=b""):
            body = bytes([number, len(payload) + 2, heard[number].alarm]) + payload
            return b"\xff\xff" + body + bytes([_checksum(body)])

        if instruction == _SYNC_READ:
            return [reply(n, heard[n].read(data[0], data[1])) for n in data[2:] if n in heard]
        if instruction == _SYNC_WRITE:
            for at in range(2, len(data), data[1] + 1):
                if data[at] in heard:
                    heard[data[at]].write(data[0], data[at + 1 : at + 1 + data[1]])
        elif number in heard:
            assert instruction in (_PING, _READ, _WRITE), instruction
            if instruction == _WRITE:
                heard[number].write(data[0], data[1:])
            return [reply(number, heard[number].read(*data) if instruction == _READ else b"")]
        return []


class Camera:
    """What LeRobot's ZMQ camera reads. `picture` gives each frame as a JPEG."""

    def __init__(self, picture, size=(48, 64)):
        import zmq

        self._socket = zmq.Context.instance().socket(zmq.PUB)
        port = self._socket.bind_to_random_port("tcp://127.0.0.1")
        self.config = {"type": "zmq", "server_address": "127.0.0.1", "port": port}
        self.config.update(height=size[0], width=size[1], fps=30, warmup_s=1)
        self.stalled, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._send, args=(picture,), daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()
        self._socket.close(0)

    def _send(self, picture):
        while not self._closed.wait(1 / 30):
            if not self.stalled:
                self._socket.send_json({"images": {"view": base64.b64encode(picture()).decode()}})


def one_arm(bus, **keys):
    folder = str(Path(bus.port).parent)
    own = {"type": "so101_follower", "port": bus.port, "id": bus.name, "calibration_dir": folder}
    return {**own, **keys}


def two_arms(left, right, **keys):
    """The buses are named NAME_left and NAME_right."""
    own = {"type": "bi_so_follower", "id": left.name.rpartition("_")[0]}
    own.update(left_arm_config={"port": left.port}, right_arm_config={"port": right.port})
    return {**own, "calibration_dir": str(Path(left.port).parent), **keys}


def _signed(value, bit):
    return abs(value) | (value < 0) << bit


def _checksum(body):
    return ~sum(body) & 0xFF
