"""Serves a console from a thread, and asks it for pages."""

import html
import http.client
import re
import shlex
from contextlib import contextmanager
from urllib.parse import urlsplit

from gateway.console.server import serving
from gateway.console.site import Site
from gateway.contract.loading import load_contracts
from gateway.kafka.settings import KafkaSettings
from gateway.triage.scan import Cluster


@contextmanager
def console(paths, brokers, wait_seconds=60, **more):
    """Its pages wait for whole answers, so that a busy machine cannot change what they show."""
    cluster = Cluster(KafkaSettings({"bootstrap.servers": brokers}))
    site = Site(load_contracts(paths), cluster, wait_seconds=wait_seconds, **more)
    with serving(site, "127.0.0.1", 0, ["console.example.com"]) as url:
        yield url


def get(url, method="GET", **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc, timeout=90)
    connection.request(method, f"{address.path or '/'}?{address.query}", headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def words(url):
    """Gives a page's text, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", get(url)[1])).split())


def copied(page, label):
    """Gives the arguments of a command that the page offers."""
    return shlex.split(page.get_by_label(label, exact=True).input_value())[1:]
