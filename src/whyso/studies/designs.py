"""The steps that a participant goes through, in each design."""

import hashlib
from dataclasses import dataclass

from whyso.studies.material import Material
from whyso.studies.plan import NONE

LONGEST_ANSWER = 2_000
INSTRUCTIONS = {
    "trust": "You will see what a computer system predicts for some examples, twice. Each time, "
    "say whether you trust it.",
    "choice": "You will see what two computer systems predict for the same examples. Say which you "
    "expect to do better on new ones.",
    "simulation": "First see what a computer system predicts for some examples. Then guess what it "
    "predicts for new ones, whether or not that is right.",
    "advice": "Decide on each example. A computer system gives you its advice, which may be wrong.",
}


@dataclass(frozen=True)
class Participant:
    id: str
    condition: str
    swapped: bool  # The order of the two models, or of the answers to choose from.


@dataclass(frozen=True)
class Question:
    """Each option is what is stored, and what is shown. With none, the answer is a free text."""

    name: str
    text: str
    options: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Step:
    """Items to leaf through, and then questions. A page holds only what this allows."""

    name: str
    title: str
    items: tuple[int, ...]
    questions: tuple[Question, ...] = ()
    models: tuple[int, ...] = (0,)  # Whose predictions are shown, from the left.
    method: str | None = None
    shows_truth: bool = True


def steps_for(material: Material, who: Participant) -> list[Step]:
    plan, turn = material.plan, -1 if who.swapped else 1
    method = None if who.condition == NONE else who.condition

    def shuffled(start: int, end: int) -> tuple[int, ...]:
        # By a digest, which no upgrade of a library can change while a study runs.
        return tuple(
            sorted(
                range(start, end), key=lambda n: hashlib.sha256(f"{who.id} {n}".encode()).digest()
            )
        )

    taught, items = shuffled(0, plan.taught), shuffled(plan.taught, len(material.items))
    if plan.design == "trust":
        asked = (
            Question(
                "trust",
                "Do you trust this system to work well in the real world?",
                (("yes", "Yes"), ("no", "No"))[::turn],
            ),
            Question("uses", "How do you think it decides?"),
        )
        return [
            Step("before", "What the system predicts", items, asked),
            Step("after", "The same, with what it looked at", items, asked, method=method),
        ]
    if plan.design == "choice":
        sides = tuple(zip(("better", "worse")[::turn], ("System A", "System B"), strict=True))
        asked = (
            Question("choice", "Which system will do better on new examples?", sides),
            Question("why", "Why?"),
        )
        return [Step("choice", "Two systems", items, asked, models=(0, 1)[::turn], method=method)]
    labels = tuple((str(at), label) for at, label in enumerate(material.labels))[::turn]
    if plan.design == "advice":
        decide = (Question("label", "What is the right answer?", labels),)
        return [
            Step(str(at), "Your decision", (at,), decide, method=method, shows_truth=False)
            for at in items
        ]
    # An explanation of the item itself would give the answer away, so only the examples have one.
    guess = (Question("label", "What does the system predict?", labels),)
    return [
        Step("learn", "Learn how the system behaves", taught, method=method),
        *(Step(str(at), "Your guess", (at,), guess, models=(), shows_truth=False) for at in items),
    ]
