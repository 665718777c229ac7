"""Peak memory on an input that fills DistilBERT's window, and growth over 200 explanations."""

import ctypes

import psutil

import whyso
from benchmarks.common import SST2, machine, peak_megabytes, rows


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def megabytes_held():
    """Return the resident memory, less what glibc has freed but keeps, which would feign a leak."""
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    return megabytes()


def main():
    print(machine())
    model = whyso.model(SST2, device="cpu")
    marks = []
    sentences = (row["text"] for row in rows("sst2/dev")[:220])
    for done, why in enumerate(whyso.explain_many(model, sentences, budget=110), 1):
        if isinstance(why, whyso.Error):
            raise why
        if done % 50 == 20:
            marks.append(f"{megabytes():.0f} MB ({megabytes_held():.0f} held) after {done}")
    print("Resident:", ", ".join(marks), flush=True)

    review = max((row["text"] for row in rows("movie_rationales/dev")), key=len)
    why = whyso.explain(model, review, unit="sentence", budget=250)
    print(
        f"Peak: {peak_megabytes():.0f} MB ({len(why.features)} features read, {why.calls:,} calls)"
    )
    print("Warnings:", *(warning.code for warning in why.warnings), "| verdict:", why.trust.level)


if __name__ == "__main__":
    main()
