"""Times MediaPipe for peers.py. It needs an environment of its own, with mediapipe==0.10.21.

Each line of its input names Pose or Holistic, and a .npy file of BGR frames. Each line of its
output has the mean seconds a frame, and the share of frames in which somebody was found.
"""

import json
import sys
import time

import numpy as np
from mediapipe.python.solutions.holistic import Holistic
from mediapipe.python.solutions.pose import Pose

for line in sys.stdin:
    name, path = json.loads(line)
    frames, seconds, found = np.load(path, mmap_mode="r"), [], []
    with {"Pose": Pose, "Holistic": Holistic}[name]() as solution:
        for number in (0, *range(len(frames))):  # the first call starts its graph
            image = frames[number, ..., ::-1].copy()
            image.flags.writeable = False  # or it would copy the frame
            start = time.perf_counter()
            result = solution.process(image)
            seconds.append(time.perf_counter() - start)
            found.append(result.pose_landmarks is not None)
    print(json.dumps([np.mean(seconds[1:]), np.mean(found)]), flush=True)
