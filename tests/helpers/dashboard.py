"""Asking a dashboard that a test has started."""

import json
import re
from urllib.request import ProxyHandler, build_opener

from helpers.processes import PATIENCE


def address_of(server):
    """Waits for the process to print it."""
    return re.search(r"http://127\.0\.0\.1:\d+/", server.until(lambda: "http" in server.out).out)[0]


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as answer:
        return json.load(answer)
