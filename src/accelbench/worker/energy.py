"""Joules per call, from a window long enough for the device's sensor."""

from __future__ import annotations

import time
from typing import Callable

from .devices import Device
from .journal import Record
from .ops import Call
from .outcomes import Unsupported
from .sensors import Sensor

WINDOW_SECONDS = 1.0
MIN_UPDATES = 8  # of the counter, within a window
LONGEST_WINDOW = 30.0
POLL_SECONDS = 0.01
SETTLE_SECONDS = 0.5  # power readings are averaged over the recent past


def mean_power(
    sensor: Sensor, step: Callable[[], None], clock: Callable[[], float] = time.perf_counter
) -> float:
    """Watts while `step` repeats.

    A counter moves in jumps, so its window runs from one jump to another.
    """
    start = clock()
    while clock() - start < SETTLE_SECONDS:
        step()
    counter = sensor.joules()
    start = last_time = clock()
    jumped = False
    joules, seconds, updates = 0.0, 0.0, 0
    while seconds < WINDOW_SECONDS or updates < MIN_UPDATES:
        if clock() - start > LONGEST_WINDOW:
            if updates:
                break
            raise Unsupported("not available: the energy sensor's reading never changed")
        step()
        now = clock()
        if counter is None:
            watts = sensor.watts()
            if watts is not None:
                joules += watts * (now - last_time)
                seconds += now - last_time
                updates += 1
            last_time = now
            continue
        reading = sensor.joules()
        if reading is None or reading == counter:
            continue
        # The stretch before the first jump is left out, and so is one in which the counter wrapped.
        if jumped and reading > counter:
            joules += reading - counter
            seconds += now - last_time
            updates += 1
        counter, last_time, jumped = reading, now, True
    return joules / seconds


def measure(device: Device, call: Call, seconds_per_call: float) -> Record:
    sensor = device.sensor()
    if sensor.idle_watts is None:
        sensor.idle_watts = mean_power(sensor, lambda: time.sleep(POLL_SECONDS))
    batch = max(1, round(POLL_SECONDS / seconds_per_call))
    calls = 0

    def step() -> None:
        nonlocal calls
        for _ in range(batch):
            call()
        device.synchronize()
        calls += batch * device.operations_per_call

    start = time.perf_counter()
    watts = mean_power(sensor, step)
    return {
        "watts": watts,
        "idle_watts": sensor.idle_watts,
        "joules": watts * (time.perf_counter() - start) / calls,
        "sensor": sensor.name,
    }
