import zlib
from io import BytesIO

import numpy as np
import pytest
from mlagents_envs.rpc_utils import process_pixels
from PIL import Image
from PIL.PngImagePlugin import putchunk

from dojo_bridge.wire.png import read_picture
from dojo_bridge.wire.specs import describe_sensor
from dojo_sims.game import Sensor
from dojo_trainers.errors import DojoError


def pngs(count, height=5, width=7, mode="RGB"):
    """Written by Pillow, so with row filters as in Unity's."""
    data = BytesIO()
    for pixels in np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8):
        Image.fromarray(pixels).convert(mode).save(data, "PNG")
    return data.getvalue()


def read(data, channels, mapping=()):
    picture = np.empty((channels, 5, 7), np.uint8)
    read_picture(data, mapping, picture)
    return picture


@pytest.mark.parametrize(
    ("images", "channels", "mapping"),
    [(1, 3, []), (1, 1, []), (2, 5, []), (2, 2, [0, 0, 0, 1, 1, 1]), (2, 4, [3, -1, 1, 2, 0, -1])],
)
def test_pictures_are_those_of_mlagents_rounded_to_bytes(images, channels, mapping):
    expected = np.rint(process_pixels(pngs(images), channels, mapping) * 255)
    np.testing.assert_array_equal(read(pngs(images), channels, mapping), expected)


@pytest.mark.parametrize(
    ("name", "channels", "mapping"),
    [
        ("CameraSensor", 3, []),
        ("CameraSensor", 1, []),
        ("GridSensor", 4, [0, 1, 2, 3, -1, -1]),
        ("StackingSensor_size2_CameraSensor", 6, [0, 1, 2, 3, 4, 5]),
        ("StackingSensor_size3_CameraSensor", 3, [0, 0, 0, 1, 1, 1, 2, 2, 2]),
    ],
)
def test_the_player_maps_channels_as_unity_does(name, channels, mapping):
    assert describe_sensor(Sensor(name, (channels, 5, 7), picture=True)).compressed_channel_mapping == mapping


@pytest.mark.parametrize(
    ("data", "mapping", "words"),
    [
        (b"", [], "0 PNG channels"),
        (b"not a picture", [], "corrupt"),
        (pngs(1, 50, 70), [], "70x50 pixels, but the sensor is 7x5"),
        (pngs(1, mode="P"), [], "not plain 8-bit RGB"),
        (pngs(4), [], "more images"),
        (pngs(1), [0, 1], "do not map"),
        (pngs(1), [0, 1, 7], "do not map"),
    ],
    ids=["empty", "junk", "oversize", "palette", "too many", "short mapping", "wild mapping"],
)
def test_unfit_pictures_are_refused(data, mapping, words):
    with pytest.raises(DojoError, match=words):
        read(data, 3, mapping)


def test_an_alpha_channel_is_dropped():
    np.testing.assert_array_equal(read(pngs(1, mode="RGBA"), 3), read(pngs(1), 3))


@pytest.mark.parametrize("pixels", [b"junk", zlib.compress(bytes(30))], ids=["junk", "too few"])
def test_bad_pixels_under_a_good_checksum_are_refused(pixels):
    data = BytesIO()
    data.write(pngs(1)[:33])  # signature and header
    putchunk(data, b"IDAT", pixels)
    putchunk(data, b"IEND")
    with pytest.raises(DojoError, match="corrupt"):
        read(data.getvalue(), 3)


def test_any_flipped_or_missing_byte_is_noticed():
    data = pngs(1)
    for place in range(len(data)):
        for damaged in data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]:
            with pytest.raises(DojoError):
                read(damaged, 3)
