"""A stand-in for Graphcore's gcipuinfo, whose values are all strings."""

import os

IpuPower = "ipu power"


class gcipuinfo:
    def getDevices(self):
        return [{"clock": os.environ.get("IPU_CLOCK", "1330MHz"), "id": "0"}]

    def getNamedAttributeForAll(self, name):
        assert name == IpuPower
        return ["N/A", "120.5W", "N/A", "N/A"]
