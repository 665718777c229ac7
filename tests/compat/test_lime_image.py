"""The drop-in for images, against the lime package itself."""

import pickle
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lime import lime_image as theirs
from PIL import Image
from scipy.special import softmax
from skimage import data
from sklearn.linear_model import LinearRegression

import whyso
from tests.compat.support import assert_same_fits, assert_same_state
from whyso.compat.lime import lime_image as ours
from whyso.compat.lime.submodular_pick import SubmodularPick

PHOTO = data.astronaut()[::12, ::12]
TILES = np.kron(np.arange(12).reshape(3, 4), np.ones((3, 2), dtype=int))
SMALL = PHOTO[:9, :8]


def classify(images):
    """Four scores, each of which depends on every pixel."""
    pixels = images.reshape(len(images), -1).astype(float)
    weights = np.random.default_rng(0).normal(size=(pixels.shape[1], 4))
    return softmax(
        np.tanh(pixels @ weights / (1 + np.linalg.norm(pixels, axis=1))[:, None]), axis=1
    )


def compare(image, options=None, seed=0, **arguments):
    """Check that both packages send the same batches and find the same. Return both results."""
    explainers = [p.LimeImageExplainer(random_state=seed, **options or {}) for p in (ours, theirs)]
    batches, before = ([], []), image.copy()
    results = [
        each.explain_instance(
            image,
            lambda images, seen=seen: seen.append(images) or classify(images),
            **{"num_samples": 60} | arguments,
        )
        for each, seen in zip(explainers, batches, strict=True)
    ]
    pairs = [(getattr(each, name) for each in results) for name in ("image", "segments")]
    for one, other in (*zip(*batches, strict=True), *pairs, (image, before)):
        np.testing.assert_array_equal(one, other, strict=True)
    assert all(batch.flags.c_contiguous for batch in batches[0])
    assert_same_fits(*results)
    assert_same_state(*(each.random_state for each in explainers))
    return results


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(["uint8", "uint16", "int64", "float32", "float64"]),
    st.sampled_from([(9, 8), (9, 8, 3)]),
    st.fixed_dictionaries(
        {
            "kernel_width": st.floats(0.2, 2),
            "feature_selection": st.sampled_from(["highest_weights", "lasso_path", "none"]),
        }
    ),
    st.fixed_dictionaries(
        {
            "labels": st.lists(st.integers(0, 3), min_size=1, max_size=2),
            "hide_color": st.sampled_from([None, None, 0, 7.5, (1, 2, 3)]),
            "top_labels": st.none() | st.integers(0, 5),
            "num_features": st.integers(1, 15),
            "num_samples": st.integers(30, 70),
            "batch_size": st.integers(1, 80),
            "distance_metric": st.sampled_from(["cosine", "hamming"]),
            "random_seed": st.none() | st.integers(0, 9),
        }
    ),
    st.integers(0, 2**32 - 1),
)
def test_any_image_gets_the_packages_edits_fit_and_generator(kind, shape, options, arguments, seed):
    rng = np.random.default_rng(seed)
    image = (255 * rng.random(shape)).astype(kind)
    segments = rng.permuted(TILES)
    compare(image, options, seed, segmentation_fn=lambda _: segments, **arguments)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "image",
    [PHOTO, PHOTO / 255, np.float32(PHOTO / 127.5 - 1), PHOTO[..., 0], np.asfortranarray(PHOTO)],
    ids=["bytes", "floats", "centred", "grey", "transposed"],
)
def test_the_default_segments_are_the_packages(image):
    found, _ = compare(image)
    assert found.segments.max() > 0


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, {"num_features": 2, "top_labels": 1}),
        ({}, {"num_samples": 8}),
        ({}, {"model_regressor": LinearRegression()}),
        ({"kernel": lambda d, kernel_width: 1 / (1 + d / kernel_width)}, {}),
        ({"kernel_width": 3}, {"distance_metric": "euclidean"}),
        ({}, {"segmentation_fn": lambda _: TILES.astype(float)}),
        ({}, {"segmentation_fn": lambda _: TILES > 5}),
        ({}, {"segmentation_fn": lambda _: np.dstack([TILES] * 3) % 5, "hide_color": 0}),
    ],
)
def test_other_settings_give_the_packages_fit(options, arguments):
    compare(SMALL, options, **{"segmentation_fn": lambda _: TILES} | arguments)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("slic", {"n_segments": 12, "start_label": 0}),
        ("felzenszwalb", {"scale": 200}),
        ("quickshift", {"kernel_size": 1, "random_seed": 5}),
    ],
)
def test_a_segmentation_algorithm_is_the_packages(name, params):
    found, expected = (p.SegmentationAlgorithm(name, **params) for p in (ours, theirs))
    assert vars(found) == vars(expected)
    np.testing.assert_array_equal(found(PHOTO), expected(PHOTO), strict=True)
    assert found.filter_params(len, {"a": 1}) == expected.filter_params(len, {"a": 1})
    for each in (found, expected):
        each.set_params(sigma=2)
        with pytest.raises(ValueError, match="sigmas"):
            each.set_params(sigmas=2)
    np.testing.assert_array_equal(found(PHOTO), expected(PHOTO), strict=True)


def test_a_misspelt_algorithm_or_argument_is_named():
    with pytest.raises(whyso.SettingError, match="no algo_type 'SLIC'"):
        ours.SegmentationAlgorithm("SLIC")
    with pytest.warns(UserWarning, match="no argument 'segments'"):
        ours.SegmentationAlgorithm("slic", segments=9)


@pytest.mark.parametrize("image", [SMALL, np.float32(SMALL / 255)], ids=["bytes", "floats"])
def test_pictures_and_masks_are_the_packages(image):
    found, expected = compare(image, segmentation_fn=lambda _: TILES)
    found = pickle.loads(pickle.dumps(found))
    sizes = sorted(abs(weight) for _, weight in expected.local_exp[1])
    signs = [(True, False), (False, True), (False, False)]
    for sign, *rest in product(signs, [True, False], [0, 3, 99], [-1, 0, np.mean(sizes[5:7])]):
        both = (each.get_image_and_mask(1, *sign, *rest) for each in (found, expected))
        for one, other in zip(*both, strict=True):
            np.testing.assert_array_equal(one, other, strict=True)
    with pytest.raises(KeyError, match="Ask for one of"):
        found.get_image_and_mask(9)
    with pytest.raises(ValueError, match="positive_only=False"):
        found.get_image_and_mask(1, negative_only=True)


def test_data_labels_is_the_packages_and_can_be_overridden():
    given = SMALL, 0.5 * SMALL[::-1], TILES, classify, 25, 4
    both = (p.LimeImageExplainer(random_state=1).data_labels(*given) for p in (ours, theirs))
    for one, other in zip(*both, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)

    class Own(ours.LimeImageExplainer):
        def data_labels(self, *arguments, **options):
            masks, _ = super().data_labels(*arguments, **options)
            return masks, masks[:, [0, 7]]

    result = Own(random_state=0).explain_instance(
        SMALL, classify, num_samples=50, segmentation_fn=lambda _: TILES
    )
    assert result.local_exp[1][0][0] == 7


def test_segments_from_1_get_the_packages_weights_and_a_warning_of_the_last():
    with pytest.warns(UserWarning, match="segment 12 is never hidden.*start_label=0"):
        compare(SMALL, segmentation_fn=lambda _: TILES + 1)


@pytest.mark.parametrize(("kind", "cause"), [(float, "brighter than white"), (int, "but black")])
def test_values_that_do_not_suit_their_type_get_the_packages_weights_and_a_warning(kind, cause):
    with pytest.warns(UserWarning, match=cause):
        compare(PHOTO[:24, :24].astype(kind))


@pytest.mark.parametrize("channels", [1, 4])
def test_each_channel_of_a_hidden_segment_takes_its_mean(channels):
    image, seen = np.random.default_rng(0).random((9, 8, channels)), []
    ours.LimeImageExplainer(random_state=0).explain_instance(
        image,
        lambda images: seen.extend(images) or classify(images),
        num_samples=20,
        segmentation_fn=lambda _: TILES,
    )
    corners = [edit[:3, :2] for edit in seen if (edit[:3, :2] != image[:3, :2]).any()]
    assert corners and np.allclose(corners, image[:3, :2].mean(axis=(0, 1)))


def peak_bytes(image, segments, samples):
    tracemalloc.start()
    try:
        ours.LimeImageExplainer(random_state=0).explain_instance(
            image,
            lambda images: images[:, 0, 0],
            num_samples=samples,
            segmentation_fn=lambda _: segments,
        )
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_holds_a_batch_of_images_and_no_square_of_segments():
    image, segments = np.ones((90, 80, 3)), np.kron(TILES, np.ones((10, 10), dtype=int))
    few, many = (peak_bytes(image, segments, samples) for samples in (30, 600))
    assert many < few + 2 * image.nbytes
    assert peak_bytes(image[:40], np.arange(3200).reshape(40, 80), 20) < 3200**2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": Image.fromarray(SMALL)}, "NumPy array, not a Image"),
        ({"image": "cat.jpg"}, "NumPy array, not a str"),
        ({"image": SMALL.ravel()}, r"shaped \(216,\)"),
        ({"image": SMALL[None]}, "one image of the batch"),
        ({"image": SMALL[..., :1]}, "grey image"),
        ({"image": SMALL[..., [0, 1, 2, 0]]}, "alpha channel"),
        ({"image": SMALL.transpose(2, 0, 1)}, "channels last"),
        ({"image": SMALL * np.nan}, "image holds NaN"),
        ({"image": PHOTO.astype(float), "num_samples": 5}, "float64 from 0 to 255.*uint8"),
        ({"image": SMALL[..., 0], "classifier_fn": lambda x: x.reshape(len(x), 72)}, "grey image"),
        ({"image": SMALL / 255, "classifier_fn": lambda x: x >> 1}, "of float64 from"),
        ({"classifier_fn": lambda x: Image.fromarray(x)}, r"shaped \(10, 9, 8, 3\)"),
        ({"classifier_fn": object()}, "must be a function"),
        ({"classifier_fn": lambda x: classify(x).argmax(1)}, "predict does not"),
        ({"classifier_fn": lambda x: classify(x)[0]}, r"shape \(4,\)"),
        ({"classifier_fn": lambda x: classify(x).T}, r"shape \(4, 10\)"),
        ({"classifier_fn": lambda x: classify(x) * np.nan}, "NaN.*segments hidden"),
        ({"segmentation_fn": TILES}, "must be a function"),
        ({"segmentation_fn": lambda x: x.segment()}, "segmentation_fn failed"),
        ({"segmentation_fn": lambda _: TILES.T}, r"be shaped \(9, 8\)"),
        ({"segmentation_fn": lambda _: TILES / 7}, "whole numbers"),
        ({"segmentation_fn": lambda _: (TILES, 12)}, "whole numbers"),
        ({"segmentation_fn": lambda _: None}, "whole numbers"),
        ({"segmentation_fn": lambda _: TILES * 10}, "never be hidden"),
        ({"hide_color": "grey"}, "hide_color"),
        ({"hide_color": (0, 0)}, "hide_color"),
        ({"hide_color": -1}, "hide_color"),
        ({"labels": ["cat"], "top_labels": None}, "from 0 to 3"),
        ({"batch_size": 0}, "batch_size"),
        ({"num_samples": 0.5}, "num_samples"),
    ],
)
def test_a_slip_is_named(arguments, cause):
    usual = {"image": SMALL, "classifier_fn": classify, "num_samples": 20}
    with pytest.raises(whyso.Error, match=cause):
        ours.LimeImageExplainer().explain_instance(**usual | arguments)


def test_class_names_and_picking_are_for_text():
    with pytest.raises(whyso.SettingError, match="no class_names"):
        ours.LimeImageExplainer(["cat", "dog"])
    with pytest.raises(whyso.SettingError, match="pass a LimeTextExplainer"):
        SubmodularPick(ours.LimeImageExplainer(), [SMALL], classify)
