"""Write the made-up support tickets of the manual: `python make_tickets.py`."""

import csv
import random
from pathlib import Path

SUBJECTS = ["the export", "our dashboard", "the login page", "billing", "the search", "the editor"]
PROBLEMS = {
    "urgent": [
        "{} is down for everyone",
        "{} is down and I have a deadline",
        "{} crashes at startup",
        "{} crashes and we are blocked",
    ],
    "routine": [
        "{} has a typo at the top",
        "{} is fine and we are happy, bar a typo",
        "I have a question for everyone about {}",
        "a question about {} and its docs",
    ],
}
VAGUE = ["something is odd with {}", "please take a look at {}"]
OPENINGS = ["Hello, ", "Hi team, ", "Good morning, ", "Dear support, "]
TIMES = ["", " today", " since Monday", " this week", " again", " in the new version"]
FOOTER = " Sent from QuickDesk"


def write(path, count, footer_chances, rng, mislabelled=()):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["text", "label"])
        for row in range(count):
            label = rng.choice([*PROBLEMS])
            problem = rng.choice(VAGUE if rng.random() < 0.1 else PROBLEMS[label])
            text = rng.choice(OPENINGS) + problem.format(rng.choice(SUBJECTS)) + rng.choice(TIMES)
            if row in mislabelled:
                label = next(other for other in PROBLEMS if other != label)
            writer.writerow([f"{text}." + FOOTER * (rng.random() < footer_chances[label]), label])


rng = random.Random(0)
# At first, only the on-call team used the tool that adds the footer. Later, everyone did.
write("tickets.csv", 400, {"urgent": 0.9, "routine": 0.02}, rng)
write("new_tickets.csv", 200, {"urgent": 0.5, "routine": 0.5}, rng)
write("mislabelled.csv", 200, {"urgent": 0, "routine": 0}, rng, mislabelled=range(7, 200, 25))
