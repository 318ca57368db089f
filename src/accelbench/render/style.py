"""Colours and orders that every figure, table and the page share."""

# Paul Tol's colours, which colour-blind readers can tell apart. The first four differ in grey too.
PALETTE = ["#004488", "#DDAA33", "#BB5566", "#000000", "#44AA99", "#AA4499", "#88CCEE", "#777777"]
# Each precision's place in the palette.
PRECISION_LOOKS = {"fp32": 0, "fp16": 1, "fp64": 2, "bf16": 3, "tf32": 4, "fp8": 5, "int8": 7}
PRECISION_ORDER = ["int8", "fp8", "fp16", "bf16", "tf32", "fp32", "fp64"]
