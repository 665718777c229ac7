"""Ribeiro et al. 2016, Figure 11: a classifier of dog against wolf that has learnt to see snow."""

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel

import whyso
from experiments.common import parse_arguments, print_table

SIDE = 96
# A photo, and the part of it to use: left, top, right and bottom, as shares.
DOGS = [
    ("dog_on_grass.jpg", (0.06, 0.05, 0.34, 0.42)),
    ("dog_on_grass.jpg", (0.2, 0.25, 0.7, 0.55)),
]
WOLVES = [
    ("wolf_face.webp", (0.05, 0.15, 0.85, 0.62)),
    ("wolf_collared.webp", (0, 0.1, 0.55, 0.42)),
]
GRASS = [("dog_on_grass.jpg", (0.42, 0.7, 0.7, 1)), ("dog_on_grass.jpg", (0.38, 0, 0.68, 0.2))]
SNOW = [("snow_only.webp", (0, 0.78, 1, 1)), ("cat_on_snow.jpg", (0, 0.5, 0.25, 1))]


def crop(choices, side, folder, rng):
    """Return a random square crop from one of these parts of photos."""
    name, box = choices[rng.integers(len(choices))]
    photo = Image.open(folder / "photos" / name).convert("RGB")
    inset = rng.uniform(0, 0.15, 4) * np.tile(np.subtract(box[2:], box[:2]), 2) * [1, 1, -1, -1]
    part = photo.resize((side, side), box=tuple((box + inset) * (photo.size * 2)))
    return ImageOps.mirror(part) if rng.random() < 0.5 else part


def composite(wolf, snow, folder, rng):
    """Return an image of an animal in a disc on a background, and the animal's pixels."""
    image, side = crop(SNOW if snow else GRASS, SIDE, folder, rng), int(rng.integers(44, 54))
    disc, inside = Image.new("L", (side, side)), Image.new("L", image.size)
    ImageDraw.Draw(disc).ellipse((0, 0, side - 1, side - 1), fill=255)
    corner = tuple(rng.integers(0, SIDE - side, 2).tolist())
    image.paste(crop(WOLVES if wolf else DOGS, side, folder, rng), corner, disc)
    inside.paste(disc, corner)
    return image, np.asarray(inside) > 0


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options, rng = parse_arguments(__doc__, given), np.random.default_rng(0)
    network = AutoModel.from_pretrained("microsoft/resnet-50")

    @torch.no_grad()
    def features(images):
        """The mean and the largest value of each channel, after ResNet's first two stages."""
        states = network.embedder(
            torch.tensor(np.stack(images) / 64 - 2).permute(0, 3, 1, 2).float()
        )
        for stage in network.encoder.stages[:2]:
            states = stage(states)
        return torch.cat([states.mean(dim=(2, 3)), states.amax(dim=(2, 3))], dim=1).numpy()

    def make_images(count, snow):
        wolves = np.arange(count) % 2
        made = [
            composite(wolf, snow(at, wolf), options.data, rng) for at, wolf in enumerate(wolves)
        ]
        return [image for image, _ in made], wolves, [inside for _, inside in made]

    usual = make_images(40, lambda _, wolf: wolf)
    swapped = make_images(40, lambda _, wolf: not wolf)
    explained, results = make_images(2 if options.quick else 16, lambda at, _: at // 2 % 2), {}
    trainings = {
        "faulty": make_images(80, lambda _, wolf: wolf),
        "sound": make_images(80, lambda at, _: at // 2 % 2),
    }
    for name, (images, wolves, _) in trainings.items():
        head = make_pipeline(StandardScaler(), LogisticRegression()).fit(features(images), wolves)
        model = whyso.model(
            lambda images, head=head: head.predict_proba(features(images)), labels=["dog", "wolf"]
        )
        shares = []
        for image, inside in zip(explained[0], explained[2], strict=True):
            why = whyso.explain(
                model, image, unit="superpixel:25", budget=60 if options.quick else 300
            )
            regions = why.image.regions
            outside = np.bincount(regions.ravel(), ~inside.ravel()) / np.bincount(regions.ravel())
            support = np.maximum(why.weights, 0)
            shares.append(
                (
                    support @ outside / support.sum(),
                    1 - inside.mean(),
                    outside[why.weights.argmax()] > 0.5,
                )
            )
        accuracies = [head.score(features(part[0]), part[1]) for part in (usual, swapped)]
        results[name] = (*accuracies, *np.mean(shares, axis=0))
    header = (
        "model",
        "accuracy",
        "on swapped backgrounds",
        "support on the background",
        "its share of the area",
        "top region is background",
    )
    print_table(header, [(name, *(f"{x:.0%}" for x in found)) for name, found in results.items()])
    return results


if __name__ == "__main__":
    main()
