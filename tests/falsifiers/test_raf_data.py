"""The synthetic figures, and COCO folders as users bring them."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from robustreviews._errors import UserError
from robustreviews._falsifiers.raf import coco, stick_figures
from robustreviews._falsifiers.raf.poses import SIDE


def write_folder(folder, *, images=12, size=(160, 90), mode="RGB", edit=lambda content: None):
    """Images with two subjects each, whose one labelled keypoint is a dot.

    Each image's background has its own brightness, which tells where a crop came from.
    """
    (folder / "val2017").mkdir(parents=True)
    (folder / "annotations").mkdir()
    content = {"images": [], "annotations": []}
    for index in range(images):
        picture = Image.new("L", size, 10 + 5 * index)
        for x in (size[0] // 4, 3 * size[0] // 4):
            dot = (x + index % 5 - 2, size[1] // 2 + 6)
            ImageDraw.Draw(picture).rectangle((dot[0] - 2, dot[1] - 2, dot[0] + 1, dot[1] + 1), 255)
            annotation = {
                "keypoints": [*dot, 2, 0, 0, 0],
                "bbox": [x - 8, size[1] // 2 - 12, 16, 24],
            }
            content["annotations"].append({"image_id": index, "category_id": 1, **annotation})
        deep = Image.fromarray(np.asarray(picture).astype(np.uint16) * 257)
        (deep if mode == "I;16" else picture.convert(mode)).save(folder / f"val2017/{index}.png")
        content["images"].append({"id": index, "file_name": f"{index}.png"})
    edit(content)
    (folder / "annotations/person_keypoints.json").write_text(json.dumps(content))
    (folder / "annotations/captions.json").write_text('{"annotations": "of another kind"}')
    return folder


def split(folder, per_client=200, test=96, seed=0):
    return coco.split(folder, np.random.default_rng(seed), 3, per_client, test)


def everything(found):
    for poses in (*found.clients, found.test):
        yield from zip(poses.images, poses.keypoints, strict=True)


def dot_in(image):
    bright = np.where(image > 0.6 * image.max(), image, 0)
    centres = (np.arange(SIDE) + 0.5) / SIDE
    return np.array([bright.sum(0) @ centres, bright.sum(1) @ centres]) / bright.sum()


def for_each(**values):
    return lambda content: [annotation.update(values) for annotation in content["annotations"]]


def test_a_stick_figure_is_bright_at_its_keypoints():
    found = stick_figures.split(np.random.default_rng(0), 3, 10, 5)
    assert [len(poses) for poses in (*found.clients, found.test)] == [10, 10, 10, 5]
    assert "synthetic" in found.description
    for image, keypoints in everything(found):
        assert keypoints.shape == (11, 2)
        assert np.median(image) < 0.4
        for x, y in (keypoints * SIDE).astype(int).clip(1, SIDE - 2):
            assert image[y - 1 : y + 2, x - 1 : x + 2].max() > 0.45


@pytest.mark.parametrize("size", [(160, 90), (90, 160)])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "I;16"])
def test_keypoints_follow_the_crop(tmp_path, mode, size):
    for image, keypoints in everything(split(write_folder(tmp_path, mode=mode, size=size))):
        assert image.max() == pytest.approx(1, abs=0.01)
        assert dot_in(image) == pytest.approx(keypoints[0], abs=0.01)
        assert np.isnan(keypoints[1]).all()


def test_a_lone_subject_without_a_box_is_the_whole_image_unstretched(tmp_path):
    def edit(content):
        content["annotations"] = content["annotations"][::2]
        for_each(bbox=None)(content)

    for image, keypoints in everything(split(write_folder(tmp_path, edit=edit))):
        assert keypoints[0, 1] == pytest.approx((51 + 35) / 160)
        assert not image[:20].any()
        assert image[22:74].all()


def test_subjects_that_share_an_image_and_have_no_box_are_cut_around_their_keypoints(tmp_path):
    def edit(content):
        for annotation in content["annotations"]:
            x, y = annotation["keypoints"][:2]
            annotation.update(keypoints=[x, y, 2, x + 4, y - 16, 1], bbox=[])

    for image, keypoints in everything(split(write_folder(tmp_path, edit=edit))):
        assert keypoints == pytest.approx(np.array([[0.4, 0.9], [0.6, 0.1]]))
        assert dot_in(image) == pytest.approx(keypoints[0], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_no_image_is_shared_between_clients_or_with_the_test_set(tmp_path, seed):
    found = split(write_folder(tmp_path), seed=seed)
    sources = [{np.median(image) for image in p.images} for p in (*found.clients, found.test)]
    assert [len(images) for images in sources] == [3, 3, 3, 3]
    assert len(set().union(*sources)) == 12


def test_a_large_folder_is_sampled(tmp_path):
    found = split(write_folder(tmp_path), per_client=2, test=3)
    assert [len(poses) for poses in (*found.clients, found.test)] == [2, 2, 2, 3]
    assert "24 subjects with 2 keypoints in 12 images, 2 per client" in found.description


def test_what_is_left_out_is_counted(tmp_path):
    def edit(content):
        crowd, unlabelled, other = content["annotations"][0:6:2]
        crowd["iscrowd"], unlabelled["keypoints"], other["category_id"] = 1, [0] * 6, 2

    write_folder(tmp_path, edit=edit)
    (tmp_path / "val2017/11.png").unlink()
    description = split(tmp_path).description
    assert "19 subjects with 2 keypoints in 11 images" in description
    assert "rarer categories: 1" in description
    assert "absent: 2" in description


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (for_each(keypoints=[1, 2]), r"keypoints.json: annotation 0 has 2 keypoint values"),
        (for_each(keypoints="nose"), r"keypoints.json: not COCO .*annotations\[0\].keypoints"),
        (for_each(keypoints=[0, 0, 0]), "no annotation has a labelled keypoint"),
        (for_each(keypoints=[-900, 5, 2]), "no labelled keypoint lies within"),
        (for_each(bbox=[1, 2]), "annotation 0 has a bbox that is not"),
        (for_each(image_id=99), "image 99, which is not listed"),
        (for_each(image_id=0), "8 labelled images are needed; found 1"),
        (lambda content: content.pop("images"), "missing required field `images`"),
        (
            lambda content: [image.update(file_name="../0.png") for image in content["images"]],
            "holds none of the annotated images, such as '../0.png'",
        ),
    ],
)
def test_bad_annotations(tmp_path, edit, message):
    with pytest.raises(UserError, match=message):
        split(write_folder(tmp_path, edit=edit))


def test_bad_files(tmp_path):
    with pytest.raises(UserError, match="no JSON file with COCO keypoints"):
        split(tmp_path)
    annotations = write_folder(tmp_path) / "annotations/person_keypoints.json"
    with pytest.raises(UserError, match="expected a folder"):
        split(annotations)
    (tmp_path / "val2017/3.png").write_text("not a picture")
    with pytest.raises(UserError, match=r"3\.png: cannot be read as an image"):
        split(tmp_path)
    (tmp_path / "annotations/3.png").touch()
    with pytest.raises(UserError, match=r"'3\.png' could be"):
        split(tmp_path)
    annotations.write_text(annotations.read_text()[:-9])
    with pytest.raises(UserError, match=r"person_keypoints\.json: not COCO"):
        split(tmp_path)


def test_the_mouse_frames(keypoints):
    found = split(keypoints)
    assert [len(poses) for poses in (*found.clients, found.test)] == [22, 22, 22, 24]
    labels = np.array([points for _, points in everything(found)])
    assert labels.shape == (90, 17, 2)
    assert np.isfinite(labels[..., 0]).sum() == 1396
