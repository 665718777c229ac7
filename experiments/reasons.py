"""flan-t5's own explanations on e-SNLI, and people's, under the same tests."""

import whyso
from benchmarks.common import rows
from experiments.common import parse_arguments, print_table, with_interval

PAIR = "Premise: {text}\nHypothesis: {text_pair}\nDoes the premise entail the hypothesis? "
TEMPLATE = PAIR + "Answer yes, no or maybe."
ASK = PAIR + "The answer is {label}. Explain the answer."
MEASURES = ("cited-matter", "flipped", "mentioned", "leaks", "las", "echo")


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    count = 3 if options.quick else 200
    model = whyso.model("google/flan-t5-small", template=TEMPLATE, labels=["yes", "maybe", "no"])
    data = rows("esnli/dev", options.data)
    found = {
        "the model's": whyso.cross_examine(model, data, ask=ASK, sample=count),
        "people's": whyso.cross_examine(model, data, reasons="data", sample=count),
    }

    def cell(result, measure):
        score = result.scores.get(measure)
        return f"{with_interval(score, 100, 0)}, of {score.rows}" if score else ""

    print_table(("%", *found), ((m, *(cell(each, m) for each in found.values())) for m in MEASURES))
    print("\nWords each:", *(f"{each.scores['words'].value:.1f}" for each in found.values()))
    return found


if __name__ == "__main__":
    main()
