"""Probes of every layer of BERT-base on the English Web Treebank: figures, time and memory."""

import argparse

import whyso
from benchmarks.common import BERT, DATA, machine, peak_megabytes, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=BERT)
    parser.add_argument("--cache")
    parser.add_argument("--out", action="append", default=[])
    options = parser.parse_args()
    found, seconds = timed(lambda: whyso.probe(options.model, DATA / "ud_ewt", cache=options.cache))
    for path in options.out:
        found.save(path)
    print(f"{machine()}\n\n{found}\n\n{seconds / 60:.1f} minutes, {peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
