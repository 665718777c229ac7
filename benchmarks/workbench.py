"""The workbench over HTTP: how soon an edit is answered, and how soon a first draft shows."""

import argparse
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import urllib3

from benchmarks.common import SST2, machine, rows, timed


@contextmanager
def served(*arguments, **options):
    """Run a whyso command that serves pages, and yield its process and its address."""
    command = [sys.executable, "-m", "whyso", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


class Client:
    """Calls the routes of a workbench."""

    def __init__(self, address):
        self.address, self._pool = address, urllib3.PoolManager(retries=False, timeout=60)

    def request(self, method, route, body=None, **options):
        return self._pool.request(method, f"{self.address}api/v1/{route}", json=body, **options)

    def start(self, text, **request):
        """Start a job, and return its id."""
        return self.request("POST", "jobs", {"texts": [text], **request}).json()["id"]

    def revisions(self, job):
        """Poll a job, and yield each reply that brings a new result, and the last reply."""
        seen = 0
        while True:
            reply = self.request("GET", f"jobs/{job}?after={seen}").json()
            ended = reply["state"] not in ("waiting", "running")
            if reply["revision"] > seen or ended:
                yield reply
            if ended:
                return
            seen = reply["revision"]

    def edit(self, job, edits):
        """Return the reply to an edit of a job's input."""
        return self.request("POST", f"jobs/{job}/what-if", {"edits": edits}).json()


def forward_pass_seconds(texts):
    """Return the time of one forward pass for each text, without whyso."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    network = AutoModelForSequenceClassification.from_pretrained(SST2)
    tokenizer = AutoTokenizer.from_pretrained(SST2)
    with torch.inference_mode():
        encoded = [tokenizer(text, return_tensors="pt", truncation=True) for text in texts]
        return [np.median([timed(network, **each)[1] for _ in range(7)]) for each in encoded]


def measure(client, text):
    """Return the seconds to the first draft and to the end, and of edits when idle and busy."""
    started = time.perf_counter()
    job = client.start(text)
    times = [time.perf_counter() - started for _ in client.revisions(job)]
    idle = [timed(client.edit, job, {at: ""})[1] for at in range(5)]
    other, busy = client.start(text), []
    while client.request("GET", f"jobs/{other}").json()["state"] in ("waiting", "running"):
        busy.append(timed(client.edit, job, {len(busy) % 5: ""})[1])
        time.sleep(0.23)
    return times[0], times[-1], idle, busy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=10)
    parser.add_argument("--reviews", type=int, default=2)
    options = parser.parse_args()

    def sized(name, fewest, most):
        return [row["text"] for row in rows(name) if fewest <= len(row["text"].split()) <= most]

    groups = {
        "sentences": sized("sst2/dev", 15, 30)[: options.sentences],
        "reviews": sized("reviews/dvd", 150, 250)[: options.reviews],
    }
    print(
        f"{machine()}\n\n| | bare pass | edit | edit, while explaining | its slowest tenth | "
        "within 3 passes and 50 ms | first draft | all | share |\n" + "|---" * 9 + "|"
    )
    with served("serve", "--model", SST2, "--port", 0, "--no-browser") as (_, address):
        client = Client(address)
        warm_up = client.start("To warm up, one sentence is explained before any is timed.")
        list(client.revisions(warm_up))
        for name, texts in groups.items():
            bare = np.array(forward_pass_seconds(texts))
            first, whole, idle, busy = zip(*(measure(client, text) for text in texts), strict=True)
            within = np.concatenate(
                [edits <= 3 * one + 0.05 for edits, one in zip(busy, bare, strict=True)]
            )
            busy = np.concatenate(busy)
            times = np.median(bare), np.median(idle), np.median(busy), np.quantile(busy, 0.9)
            print(
                f"| {name} | {' | '.join(f'{1_000 * each:.0f} ms' for each in times)} | "
                f"{within.mean():.0%} of {len(within)} | {np.median(first):.2f} s | "
                f"{np.median(whole):.1f} s | {np.median(np.divide(first, whole)):.2f} |"
            )


if __name__ == "__main__":
    main()
