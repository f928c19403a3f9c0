"""What the writer and the readers of session logs agree on."""

FORMAT_VERSION = 1
SIDECAR_KEY = "Hazardlab"
MISSING = "n/a"
