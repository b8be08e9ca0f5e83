import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL.PngImagePlugin import putchunk

from dojo_bridge.wire.specs import describe_sensor
from dojo_sims.game import Sensor
from dojo_trainers.core.errors import DojoError
from dojo_trainers.protocol.png import channel_mapping, read_picture, write_pictures
from tests.wire.games import pngs


def read(data, channels, mapping=()):
    picture = np.empty((channels, 5, 7), np.uint8)
    read_picture(data, mapping, picture)
    return picture


def test_channels_go_where_the_mapping_says_and_shared_ones_are_averaged():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 5, 7, 3), np.uint8).transpose(0, 3, 1, 2)
    expected = [np.rint(second.mean(axis=0)), first[2], first[0]]
    np.testing.assert_array_equal(read(pngs(2), 3, [2, -1, 1, 0, 0, 0]), expected)


@pytest.mark.parametrize("channels", [4, 5, 7])
@pytest.mark.parametrize("empty_frames", range(4))
def test_a_stack_is_read_when_each_empty_frame_is_one_image_only(channels, empty_frames):
    sensor = Sensor("StackingSensor_size4_Grid", (4 * channels, 5, 7), picture=True)
    mapping, images = channel_mapping(Sensor(sensor.name, sensor.shape)), -(-channels // 3)
    [black] = write_pictures(np.zeros((1, 3, 5, 7), np.uint8), [0, 1, 2])
    seen = pngs(images * (4 - empty_frames))
    picture = np.full(sensor.shape, 9, np.uint8)
    read_picture(black * empty_frames + seen, mapping, picture, sensor.name)
    np.testing.assert_array_equal(picture, read(black * images * empty_frames + seen, 4 * channels, mapping))
    assert picture.any(axis=(1, 2)).tolist() == [
        index >= channels * empty_frames for index in range(4 * channels)
    ]
    with pytest.raises(DojoError, match="do not map"):  # as few images, but the first is no empty frame
        read_picture(pngs(1 + 3 * images), mapping, picture, sensor.name)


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
