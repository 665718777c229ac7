"""Sources, and models whose use of them is known."""

import whyso

OPENED = "The Orla Bridge was opened in 1967."
SPANS = "It spans 410 metres across the Vesk."
FERRY = "The ferry stopped in 1970."
SOURCES = [f"{OPENED} {SPANS} Its towers are grey.", f"The hall has a clock. {FERRY}"]
QUESTION = "Tell me about the bridge."
ANSWER = "It opened in 1967. It is 410 metres long. Paris is in France."


def text_of(prompt):
    return prompt if isinstance(prompt, str) else str(prompt)


def reader(prompts):
    """Says two things that it reads, and one that it knows."""
    said = ((OPENED, "It opened in 1967. "), (SPANS, "It is 410 metres long. "), ("", ANSWER[-19:]))
    return ["".join(claim for needed, claim in said if needed in text_of(x)) for x in prompts]


def by_rule(rule, claim="It opened in 1967."):
    """A model that makes one claim, where `rule` holds for its prompt."""
    return lambda prompts: [claim if rule(text_of(each)) else "No idea." for each in prompts]


def crates(count, planted=(), per_source=5):
    """Sources of `count` sentences, of which some are replaced by those `planted`."""
    sentences = [f"Crate {2000 + at} holds pears." for at in range(count)]
    for at, text in dict(planted).items():
        sentences[at] = text
    return [" ".join(sentences[at : at + per_source]) for at in range(0, count, per_source)]


def years(pairs):
    """An entailment model that compares the numbers of two texts."""
    rows = []
    for pair in pairs:
        held, said = ({x.strip(".") for x in text.split() if x[0].isdigit()} for text in pair)
        label = (
            "neutral" if not (held and said) else "entailment" if said <= held else "contradiction"
        )
        rows.append(
            {x: 0.9 if x == label else 0.05 for x in ("neutral", "entailment", "contradiction")}
        )
    return rows


def cite(*arguments, entailment=None, **options):
    return whyso.cite(*arguments, entailment=entailment, **options)


def cited(claim):
    return [each.text for each in claim.citations]


def rendered(result, format):
    return result._views().render(result, format).decode()
