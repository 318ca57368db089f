"""Joules and seconds per call under sustained load, over a window that suits the sensor."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

from ..backends.base import Device
from ..backends.routes import Call
from ..records.outcomes import Unsupported
from ..records.types import Outcome
from .sensors import Sensor
from .trial import Trial

WINDOW_SECONDS = 1.0
MIN_UPDATES = 8  # of the counter, within a window
LONGEST_WINDOW = 30.0
POLL_SECONDS = 0.01
BATCH_SECONDS = 0.025  # between waits for the device, each of which idles it for a moment
SETTLE_SECONDS = 0.5  # power readings are averaged over the recent past


def mean_power(sensor: Sensor) -> float:
    """Watts over a window that starts once the readings have settled.

    A counter moves in jumps, so its window runs from one jump to another.
    """
    clock = time.perf_counter
    time.sleep(SETTLE_SECONDS)
    counter = sensor.joules()
    start = last_time = clock()
    jumped = False
    joules, seconds, updates = 0.0, 0.0, 0
    while seconds < WINDOW_SECONDS or updates < MIN_UPDATES:
        if clock() - start > LONGEST_WINDOW:
            if updates:
                break
            raise Unsupported("not available: the energy sensor's reading never changed")
        time.sleep(POLL_SECONDS)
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


def measure(device: Device, call: Call, trial: Trial) -> Outcome:
    """Another thread reads the sensor, which can take milliseconds, so the device never waits."""
    sensor, seconds_per_call = device.sensor(), trial.median()
    batch = max(1, round(BATCH_SECONDS / seconds_per_call / device.operations_per_call))
    reader = ThreadPoolExecutor(1)
    reading = reader.submit(mean_power, sensor)
    reader.shutdown(wait=False)
    start = time.perf_counter()
    while time.perf_counter() - start < SETTLE_SECONDS:
        device.busy_block(call, batch)
    start, busy, calls = time.perf_counter(), 0.0, 0
    while not (calls and reading.done()):
        busy += device.busy_block(call, batch)
        calls += batch * device.operations_per_call
    seconds, watts = time.perf_counter() - start, reading.result()
    if trial.launch() > seconds_per_call:  # a block's time is then mostly gaps between kernels
        busy = min(busy, calls * seconds_per_call)
    return {
        "watts": watts,
        "idle_watts": sensor.idle_watts,
        "joules": watts * seconds / calls,
        "busy": busy / seconds,
        "sustained_s": busy / calls,
        "sensor": sensor.name,
    }


def rest(sensor: Sensor) -> None:
    """Let the device cool off, so that the next calls run as a burst. Idle power is read once."""
    if sensor.idle_watts is None:
        sensor.idle_watts = mean_power(sensor)
    else:
        time.sleep(SETTLE_SECONDS)
