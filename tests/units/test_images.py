"""Loading an image, cutting it into regions, and painting them out."""

import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from skimage import data
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import whyso
from benchmarks.common import DATA
from tests.models.sklearn.support import fitted
from tests.support import Recorder, codes, lime, needs, rendered

RESNET = "microsoft/resnet-50"
GRID = np.arange(12).reshape(3, 4).repeat(20, axis=0).repeat(20, axis=1)


def scene():
    """A red square at the top left, and a blue one at the bottom right."""
    pixels = np.full((60, 80, 3), 230, dtype=np.uint8)
    pixels[:20, :20], pixels[40:, 60:] = (255, 0, 0), (0, 0, 255)
    return pixels


def red_less_blue(images):
    pixels = np.array([np.asarray(image) for image in images], dtype=float)
    return (pixels[..., 0] - 0.5 * pixels[..., 1] - 0.5 * pixels[..., 2]).mean(axis=(1, 2))


def first_input(given, **options):
    model = Recorder(lambda images: [np.asarray(image).mean() for image in images])
    why = whyso.explain(model, given, method="occlusion", unit="superpixel:4", **options)
    return model.inputs[0], why


def test_each_regions_weight_is_what_it_adds():
    why = whyso.explain(red_less_blue, scene(), unit=GRID)
    np.testing.assert_allclose(why.weights, [255 / 12, *[0] * 10, -127.5 / 12], atol=1e-9)
    assert why.features[11].region.box == (60, 40, 80, 60)
    assert (why.image.regions == GRID).all()


def test_superpixels_find_the_object():
    why = whyso.explain(red_less_blue, Image.fromarray(scene()))
    gain = why.weights[why.image.regions]
    assert gain[2:18, 2:18].min() > 0 > gain[42:58, 62:78].max()
    assert why.trust.level == "reliable"


def test_a_tree_works_on_regions():
    def both(images):
        return [float(image[5, 5, 1] == 0 and image[50, 70, 1] == 0) for image in images]

    why = lime(both, scene(), unit=GRID, surrogate="tree")
    assert why.surrogate.used == (0, 11)
    assert "with region 11" in str(why)


@pytest.mark.parametrize("removal", ["mask", "mean"])
def test_an_edit_changes_its_own_region_only(removal):
    pixels = np.random.default_rng(0).integers(0, 256, (60, 80, 3), dtype=np.uint8)
    model = Recorder(red_less_blue)
    whyso.explain(model, pixels, unit=GRID - 1, method="occlusion", removal=removal)
    assert (model.inputs[0] == pixels).all()
    edits = [edit for edit in model.inputs if (edit != pixels).any()]
    changed = [np.unique(GRID[(edit != pixels).any(axis=2)]).tolist() for edit in edits]
    assert changed[:11] == [[region] for region in range(1, 12)]
    colour = pixels[GRID == 1].mean(axis=0) if removal == "mean" else 127.5
    assert np.abs(edits[0][GRID == 1] - colour).max() <= 0.5


@pytest.mark.parametrize(
    ("mode", "ending"), [("L", "png"), ("P", "gif"), ("CMYK", "tiff"), ("LA", "png"), ("1", "bmp")]
)
def test_any_kind_of_file_reaches_the_model_as_rgb(tmp_path, mode, ending):
    image = Image.fromarray(scene()).convert(mode)
    image.save(path := tmp_path / f"scene.{ending}")
    assert (np.asarray(first_input(path)[0]) == np.asarray(image.convert("RGB"))).all()


def test_transparency_lies_on_white_and_16_bits_are_not_clipped(tmp_path):
    clear = Image.new("RGBA", (20, 20), (9, 9, 9, 0))
    assert np.asarray(first_input(clear)[0]).min() == 255
    ramp = np.linspace(0, 65_535, 400).reshape(20, 20).astype(np.uint16)
    Image.fromarray(ramp).save(tmp_path / "deep.png")
    seen = np.asarray(first_input(tmp_path / "deep.png")[0])[..., 0]
    assert np.abs(seen - ramp / 257).max() <= 1


@pytest.mark.parametrize("shape", [(30, 40), (30, 40, 1), (30, 40, 4)])
def test_an_array_keeps_its_shape_and_type(shape):
    pixels = np.random.default_rng(0).random(shape, dtype=np.float32)
    np.testing.assert_array_equal(first_input(pixels)[0], pixels, strict=True)


def test_a_rotated_photo_is_explained_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(scene())).save(tmp_path / "turned.jpg", exif=exif, quality=98)
    seen, why = first_input(tmp_path / "turned.jpg")
    assert np.abs(np.asarray(seen, dtype=int) - scene()).mean() < 3
    assert why.image.regions.shape == (60, 80)


def test_a_large_photo_reaches_the_model_at_its_own_size(tmp_path):
    Image.fromarray(scene()).resize((2_000, 1_500)).save(path := tmp_path / "big.jpg")
    seen, why = first_input(path)
    np.testing.assert_array_equal(seen, Image.open(path))
    assert (why.image.regions.shape, codes(why)) == ((1_500, 2_000), [])
    for at, feature in enumerate(why.features):
        assert why.image.regions[feature.region.middle[::-1]] == at


@pytest.mark.parametrize("kind", ["large", "transparent", "unscaled array"])
@pytest.mark.parametrize("function", [None, "sigmoid"])
def test_an_image_gets_its_pipelines_scores(kind, function):
    import transformers as hf

    hf.set_seed(0)
    config = hf.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    processor = hf.ConvNextImageProcessorPil(
        size={"shortest_edge": 16}, do_rescale=kind != "unscaled array"
    )
    peer = hf.ImageClassificationPipeline(
        model=hf.ResNetForImageClassification(config).eval(),
        image_processor=processor,
        device="cpu",
        function_to_apply=function,
    )
    shape = (40, 1_300, 3) if kind == "large" else (30, 40, 4 if kind == "transparent" else 3)
    pixels = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    image = pixels.astype(np.float32) / 255 if kind == "unscaled array" else Image.fromarray(pixels)
    why = whyso.explain(peer, image, unit=np.indices(shape[:2])[0] // 20, method="occlusion")
    edit = np.array(image if kind == "unscaled array" else image.convert("RGB"))
    grey = 0.5 if kind == "unscaled array" else 128
    edit[np.isin(why.image.regions, why.evidence[0].removed)] = grey
    for given, scores in ((image, why.scores), (edit, why.evidence[0].scores)):
        own = {each["label"]: each["score"] for each in peer(given)}
        assert scores == pytest.approx([own[label] for label in why.labels], abs=1e-6)


@pytest.mark.integration
def test_memory_does_not_grow_with_the_sample():
    def explain(image, budget):
        whyso.explain(lambda images: images[:, 9, 9, 0], image, budget=budget)

    def peak(budget):
        tracemalloc.start()
        try:
            explain(data.coffee(), budget)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    explain(data.coffee()[:40, :40], 250)  # Or what it imports would count, unless a test has.
    assert peak(1_000) < 1.1 * peak(250) < 250 * data.coffee().nbytes


def test_what_is_no_image_gets_a_clear_error(tmp_path):
    whole = io.BytesIO()
    Image.fromarray(data.coffee()).save(whole, "JPEG")
    for content, message in [
        (b"just text", "not an image"),
        (b"", "not an image"),
        (whole.getvalue()[:3_000], "damaged image"),
    ]:
        (tmp_path / "photo.jpg").write_bytes(content)
        with pytest.raises(whyso.FileError, match=message):
            whyso.explain(red_less_blue, tmp_path / "photo.jpg")
    for given, options, message in [
        (np.zeros((3, 30, 40)), {}, "channels last"),
        (scene(), {"unit": "word"}, "is for text"),
        (scene(), {"unit": GRID[1:]}, "shaped"),
        ("a text", {"unit": "superpixel"}, "for images"),
    ]:
        with pytest.raises(whyso.InputError, match=message):
            whyso.explain(red_less_blue, given, **options)
    with pytest.raises(whyso.InputError, match="reads text"):
        whyso.explain(fitted(CountVectorizer(), MultinomialNB()), scene())


def test_the_overlay_tints_each_region_by_its_sign(browser, tmp_path):
    why = whyso.explain(red_less_blue, scene(), unit=GRID)
    why.save(tmp_path / "why.html")
    page = browser.new_context(offline=True).new_page()
    page.goto((tmp_path / "why.html").as_uri())
    assert page.locator(".whyso-region").all_inner_texts() == ["0", "11"]
    shot = Image.open(io.BytesIO(page.locator("img").last.screenshot())).convert("RGB")
    blueness = np.asarray(shot.resize((4, 3), Image.Resampling.BOX), dtype=int) @ [-1, 0, 1]
    assert blueness[0, 0] > 40 > abs(blueness[1, 1]) > -20 > blueness[2, 3]
    rows = [row.strip() for row in str(why).splitlines() if "··" in row]
    assert (rows[0][0], rows[0][-1], rows[-1][0], rows[-1][-1]) == ("+", "·", "·", "-")


def test_a_picture_shows_the_image_upright():
    why = whyso.explain(red_less_blue, scene(), unit=GRID)
    pixels = np.asarray(Image.open(io.BytesIO(rendered(why, "png"))).convert("RGB"), dtype=int)
    red, blue = (
        np.argwhere(np.abs(pixels - colour).sum(axis=2) < 20).mean(axis=0)
        for colour in ((255, 0, 0), (0, 0, 255))
    )
    assert (red < blue).all()


@pytest.mark.integration
def test_resnet_gets_its_pipelines_scores_and_the_dog_matters_most():
    from transformers import pipeline

    needs((photo := DATA / "photos" / "dog_on_grass.jpg").exists(), f"{photo} is missing")
    peer = pipeline("image-classification", RESNET, device="cpu")
    why = whyso.explain(RESNET, str(photo), unit="superpixel:12", budget=60)
    for each in peer(str(photo)):
        assert why.prediction[each["label"]] == pytest.approx(each["score"], abs=1e-5)
    assert "Labrador" in why.target
    edit = np.array(Image.open(photo))
    edit[np.isin(why.image.regions, why.evidence[0].removed)] = 128
    scores = {each["label"]: each["score"] for each in peer(Image.fromarray(edit), top_k=1_000)}
    claimed = why.evidence[0].scores[why.labels.index(why.target)]
    assert claimed == pytest.approx(scores[why.target], abs=1e-5)
    assert claimed < why.prediction[why.target] / 2
    for source in (peer, (peer.model, peer.image_processor)):
        other = whyso.explain(source, photo, unit="superpixel:2", method="occlusion")
        assert other.prediction == pytest.approx(why.prediction, abs=1e-6)
