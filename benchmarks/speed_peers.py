"""The other methods that egolog is timed against, each as fast as its libraries allow."""

import ctypes
import ctypes.util
from collections import Counter
from contextlib import contextmanager
from time import thread_time

import cv2
import numpy as np

from egolog.channels.network import _open_session
from egolog.config.presets import read_preset
from egolog.motion.camera import fit_camera
from egolog.numeric import floats
from egolog.recognition.chi2 import Chi2Product
from egolog.saliency.spatial import spatial_cue
from egolog_trainer.backbones import keep_outputs, load_backbone

NETWORK_SIZE, NETWORK_RATE = (288, 160), 5
# The authors' C++ Dense Trajectories takes this many times one `farneback` at 320×180.
TRAJECTORIES_IN_FLOWS = 2.1

_STEP, _BIN, _WORDS, _CLASSES = 6, 12, 4000, 12


def farneback(before, now):
    return cv2.calcOpticalFlowFarneback(before, now, None, 0.5, 3, 15, 3, 5, 1.2, 0)


class SmallNetwork:
    """MobileNetV4-small up to its last feature map."""

    def __init__(self):
        graph = load_backbone(read_preset("accurate")["channels"]["neural"]["network"])
        self._session = _open_session(keep_outputs(graph, ["stride32"]))

    def seconds(self, pictures):
        """Return the time for a second of video.

        Only the network is timed, in back-to-back runs.
        """
        inputs = [floats(picture.transpose(2, 0, 1)[None, ::-1] / 255) for picture in pictures]
        self._session.run(None, {"rgb": inputs[0]})
        started = thread_time()
        for rgb in inputs:
            self._session.run(None, {"rgb": rgb})
        return (thread_time() - started) / len(inputs) * NETWORK_RATE


class _DenseSift(ctypes.Structure):
    """The first fields of VLFeat's filter struct, whose accessors the shared library lacks."""

    _fields_ = (
        ("geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window", ctypes.c_double),
        ("count", ctypes.c_int),
        ("length", ctypes.c_int),
        ("places", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


class LibraryPipeline:
    """The object method built from library parts, at full size and without blurring its cues."""

    def __init__(self, size):
        if (library := ctypes.util.find_library("vl")) is None:
            raise SystemExit("VLFeat is missing; on Debian, install libvlfeat1")
        self._vl = ctypes.CDLL(library)
        self._vl.vl_set_num_threads(1)
        self._vl.vl_dsift_new_basic.restype = ctypes.POINTER(_DenseSift)
        self._sift = self._vl.vl_dsift_new_basic(*size, _STEP, _BIN)
        self._sift.contents.flat_window = 1
        random = np.random.default_rng(0)
        self._words = floats(random.random((128, _WORDS)))
        self._offsets = -0.5 * np.square(self._words).sum(axis=0)
        self._product = Chi2Product(floats(random.normal(size=(_CLASSES, 3 * _WORDS))))
        self._grid = floats(np.dstack(np.indices(size[::-1])[::-1]))
        self._centre = np.exp(-np.square((self._grid - np.divide(size, 2)) / 96).sum(axis=2) / 2)
        self.stages = Counter()

    def scores(self, before, now):
        with self._timed("descriptors"):
            grey = cv2.cvtColor(now, cv2.COLOR_BGR2GRAY)
            pixels, sift = floats(grey), self._sift.contents
            self._vl.vl_dsift_process(self._sift, ctypes.c_void_p(pixels.ctypes.data))
            descriptors = np.ctypeslib.as_array(sift.descriptors, (sift.count, sift.length))
            x, y = np.ctypeslib.as_array(sift.places, (sift.count, 4))[:, :2].astype(int).T
        with self._timed("flow"):
            origin = self._grid + farneback(grey, cv2.cvtColor(before, cv2.COLOR_BGR2GRAY))
            camera = fit_camera(grey, origin)
        with self._timed("saliency"):
            residual = origin[y, x] - self._grid[y, x] @ camera[:, :2].T - camera[:, 2]
            moving = np.minimum(np.linalg.norm(residual, axis=1) / 64, 1)
            cues = np.array([spatial_cue(now)[y, x], moving, self._centre[y, x]])
            weights = cues.prod(axis=0) + np.square(cues).mean(axis=0)
        with self._timed("words"):
            words = []
            for rows in np.array_split(descriptors, len(descriptors) // 256):
                closeness = rows @ self._words
                closeness += self._offsets
                words.append(closeness.argmax(axis=1))
            histogram = np.bincount(np.concatenate(words), weights, _WORDS)
        with self._timed("scores"):
            return self._product(histogram / histogram.sum())

    @contextmanager
    def _timed(self, stage):
        started = thread_time()
        yield
        self.stages[stage] += thread_time() - started
