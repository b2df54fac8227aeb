"""Folders: classes, order, notes, progress and interruption."""

import os
import signal
import sys
import threading

import pytest
from PIL import Image

from gpubench.data.photos import describe_folder, folder
from gpubench.data.photos.decode import read_picture
from gpubench.errors import InputError
from tests.photos.pictures import BLUE, GREEN, RED, assert_close, save

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file system")


def test_classes_order_and_progress(tmp_path, capfd):
    colours = {"sea/b.png": BLUE, "loose.png": RED, "sea/2020/a.PNG": BLUE, "grass/a.bmp": GREEN}
    for name, colour in colours.items():
        save(tmp_path / name, colour)
    (tmp_path / "empty").mkdir()
    progress = []
    found = describe_folder(tmp_path, lambda *counts: progress.append(counts))
    assert found.file_names == ("grass/a.bmp", "loose.png", "sea/2020/a.PNG", "sea/b.png")
    assert found.class_names == ("grass", "sea")
    assert found.y.tolist() == [0, -1, 1, 1]
    assert (found.X.shape, found.X.dtype) == ((4, 144), "float64")
    assert found.X[:, :108:9].argmax(axis=1).tolist() == [7, 3, 9, 9]
    assert found.notes == ("No label for 1 picture outside the class folders.",)
    assert progress == [(done, 4) for done in range(5)]
    assert capfd.readouterr() == ("", "")


def test_a_vector_does_not_depend_on_the_other_pictures(tmp_path):
    save(tmp_path / "a.png")
    alone = describe_folder(tmp_path)
    assert (alone.y, alone.class_names, alone.notes) == (None, (), ())
    save(tmp_path / "b.png", BLUE)
    assert_close(describe_folder(tmp_path).X[:1], alone.X, tolerance=0)


def test_large_pictures_share_one_thread_and_keep_their_rows(tmp_path, monkeypatch):
    for name, colour in {"a.png": RED, "b.png": GREEN, "d.png": BLUE}.items():
        save(tmp_path / name, colour)
    Image.new("RGB", (1, 1), "white").save(tmp_path / "c.png")
    expected = describe_folder(tmp_path).X
    decoded = []

    def recording_read(path, pixel_budget):
        pixels = read_picture(path, pixel_budget)
        decoded.append((path.stem, threading.get_ident()))
        return pixels

    monkeypatch.setattr(folder, "_PIXELS_PER_THREAD", 1)
    monkeypatch.setattr(folder, "read_picture", recording_read)
    assert_close(describe_folder(tmp_path).X, expected, tolerance=0)
    names, threads = zip(*decoded, strict=True)
    assert names == ("c", "a", "b", "d")
    assert len(set(threads[1:])) == 1


def test_what_is_left_out_is_named_unless_hidden(tmp_path):
    whole = save(tmp_path / "cats/whole.jpg").read_bytes()
    (tmp_path / "cats/cut.jpg").write_bytes(whole[:-10])
    for hidden in ("cats/._whole.jpg", ".cache/a.png", "__MACOSX/a.png"):
        save(tmp_path / hidden)
    (tmp_path / "dogs").mkdir()
    for empty in ("dogs/empty.png", "cats/phone.HEIC", "list.txt"):
        (tmp_path / empty).touch()
    found = describe_folder(tmp_path)
    assert (found.file_names, found.class_names) == (("cats/whole.jpg",), ("cats",))
    cut, empty, phone, other = found.notes
    assert cut.startswith("Left out cats/cut.jpg: it is broken")
    assert empty.startswith("Left out dogs/empty.png: it is broken")
    assert "cats/phone.HEIC. Convert to JPEG" in phone
    assert other == "Passed over 1 other file: list.txt."


@linux_only
def test_links_pipes_and_undecodable_names(tmp_path):
    save(tmp_path / "store" / os.fsdecode(b"caf\xe9.png"))
    photos = tmp_path / "photos"
    photos.mkdir()
    (photos / "linked").symlink_to(tmp_path / "store")
    (photos / "loop").symlink_to(photos)
    (photos / "gone.jpg").symlink_to("nowhere")
    os.mkfifo(photos / "pipe.jpg")
    found = describe_folder(photos)
    assert found.file_names == ("linked/caf\\xe9.png",)
    assert found.notes == (
        "Left out gone.jpg: it cannot be read (No such file or directory).",
        "Passed over loop: it links to a folder above it.",
        "Passed over 1 other file: pipe.jpg.",
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", r"no readable picture.*only\.heic.*Give a folder of JPEG"),
        ("missing", "There is no folder"),
        ("only.heic", "is not a folder"),
    ],
)
def test_nothing_to_describe(tmp_path, name, message):
    (tmp_path / "only.heic").touch()
    with pytest.raises(InputError, match=message):
        describe_folder(tmp_path / name)


@linux_only
def test_ctrl_c_waits_neither_for_running_pictures_nor_for_the_queue(tmp_path, monkeypatch):
    for number in range(6):
        save(tmp_path / f"{number}.png")
    threads, finished, release = [], [], threading.Event()

    def slow_picture(path, pixel_budget):
        threads.append(threading.current_thread())
        if path.name == "1.png":  # the other thread is held by 0.png
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)
        finished.append(path.name)

    monkeypatch.setattr(folder, "_usable_cores", lambda: 2)
    monkeypatch.setattr(folder, "_describe_file", slow_picture)
    # A test run started in the background inherits an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            describe_folder(tmp_path)
        assert finished == []
    finally:
        signal.signal(signal.SIGINT, previous)
        release.set()
    for thread in threads:
        thread.join()
    assert len(finished) <= 3  # the pool may just have been handing out a third


@pytest.mark.parametrize("above", [("images", "images"), ("train", "test"), ("a/Train", "a/val")])
def test_folders_that_wrap_or_split_the_classes_are_no_classes(tmp_path, above):
    for name in f"{above[0]}/cat/a.png", f"{above[0]}/owl/b.png", f"{above[1]}/cat/c.png":
        save(tmp_path / name)
    found = describe_folder(tmp_path)
    assert [found.class_names[code] for code in found.y] == [
        name.split("/")[-2] for name in found.file_names
    ]
