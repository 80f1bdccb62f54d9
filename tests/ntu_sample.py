"""Writes frames of the demo as the NTU RGB+D data set ships a sample."""

import av
import cv2
import numpy as np

NAME = "S001C002P003R001A010"
COLOUR, DEPTH, MASKED, SKELETON = (
    f"nturgbd_rgb_s001/nturgb+d_rgb/{NAME}_rgb.avi",
    f"nturgb+d_depth/{NAME}",
    f"nturgb+d_depth_masked/{NAME}",
    f"nturgb+d_skeletons/{NAME}.skeleton",
)
# In the SDK's axes. Only the left wrist is tracked.
POINTS = np.random.default_rng(0).uniform((-0.3, -0.9, 2.6), (0.4, 0.8, 3.1), (25, 3))
LEFT_WRIST = 6


def skeleton_text(frames):
    """Pixels are those of the demo's two ideal cameras."""
    x, y, z = POINTS.T
    depth = 255.5 + 365 * x / z, 211.5 - 365 * y / z
    colour = 959.5 + 1060 * (x + 0.052) / z, 539.5 - 1060 * y / z
    states = np.where(np.arange(25) == LEFT_WRIST, 2, 1)
    rows = np.column_stack([POINTS, *depth, *colour, np.zeros((25, 4)), states])
    rows[24, :7] = 0, 0, 0, np.nan, np.nan, 0, 0  # as for a joint that was never seen
    body = ["1", "72057594037932185 0 1 1 1 1 0 0.05 -0.3 2", "25"]
    body += [" ".join(f"{value:.7g}" for value in row) for row in rows]
    return "\r\n".join([str(frames), *body * frames, ""])


def write_sample(root, frames, parts=(COLOUR, DEPTH, MASKED, SKELETON)):
    for part in parts:
        path = root / part
        path.parent.mkdir(parents=True, exist_ok=True)
        if part == SKELETON:
            path.write_bytes(skeleton_text(len(frames)).encode())
        elif part == COLOUR:
            with av.open(path, "w") as container:
                stream = container.add_stream("mpeg4", 30, width=1920, height=1080, bit_rate=10**8)
                for frame in frames:
                    picture = av.VideoFrame.from_ndarray(frame.colour[:, ::-1].copy(), "bgr24")
                    container.mux(stream.encode(picture))
                container.mux(stream.encode())
        else:
            path.mkdir()
            for number, frame in enumerate(frames, start=1):
                depth = frame.depth * (frame.depth < 4000) if part == MASKED else frame.depth
                cv2.imwrite(path / f"{'M' * (part == MASKED)}Depth-{number:08}.png", depth)
