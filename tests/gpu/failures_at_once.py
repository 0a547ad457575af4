"""A plugin for pytest, which by itself prints failures only at the end of a run."""

import sys


def pytest_runtest_logreport(report):
    if report.failed:
        print(f"\nFAILED {report.nodeid}\n{report.longreprtext}", file=sys.__stdout__, flush=True)


pytest_collectreport = pytest_runtest_logreport
