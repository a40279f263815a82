"""Settings for every test."""

import signal


def pytest_configure():
    # A shell starts background jobs with SIGINT ignored, and children inherit that. Tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
