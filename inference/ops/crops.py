"""Crops for per-person networks. A transform is a 2×3 affine map from crop to image pixels."""

import cv2
import numpy as np

_MAX_SUPERSAMPLING = 4


def compute_box_transforms(boxes: np.ndarray, size: tuple[int, int], margin: float) -> np.ndarray:
    """Return (..., 2, 3) transforms of upright crops that are centred on (..., 2, 2) boxes.

    Args:
        boxes: Top-left and bottom-right corners.
        size: Width and height of the crops.
        margin: The crop's extent divided by the box's, along the tighter axis.
    """
    extents = np.maximum(boxes[..., 1, :] - boxes[..., 0, :], 1)
    scales = margin * (extents / size).max(axis=-1, keepdims=True)
    origins = boxes.mean(axis=-2) - scales * np.subtract(size, 1) / 2
    return np.concatenate([scales[..., None] * np.eye(2), origins[..., None]], axis=-1)


def compute_square_transforms(
    centres: np.ndarray, up_directions: np.ndarray, sides_px: np.ndarray, size: int
) -> np.ndarray:
    """Return (..., 2, 3) transforms of rotated square crops of `size` pixels.

    Args:
        centres: (..., 2) image pixels.
        up_directions: (..., 2) image directions, of any length, of the crops' tops.
        sides_px: (...) sides in image pixels.
        size: Side in crop pixels.
    """
    angles = np.arctan2(up_directions[..., 0], -up_directions[..., 1])
    cosines = np.cos(angles) * sides_px / size
    sines = np.sin(angles) * sides_px / size
    linear = np.stack([cosines, -sines, sines, cosines], axis=-1).reshape(*angles.shape, 2, 2)
    origins = centres - linear.sum(axis=-1) * size / 2
    return np.concatenate([linear, origins[..., None]], axis=-1)


def compose_transforms(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Return the (..., 2, 3) transforms that apply `inner` and then `outer`."""
    composed = outer[..., :2] @ inner
    composed[..., 2] += outer[..., 2]
    return composed


def transform_points(points: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Map (..., P, 2) points by (..., 2, 3) transforms."""
    return points @ transforms[..., :2].mT + transforms[..., None, :, 2]


def warp_rgb_crops(colour: np.ndarray, transforms: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return (N, height, width, 3) RGB crops of a BGR image, whose border is replicated."""
    crops = np.empty((len(transforms), size[1], size[0], 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for crop, transform in zip(crops, transforms, strict=True):
        cv2.warpAffine(colour, transform, size, crop, flags, cv2.BORDER_REPLICATE)
        cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, crop)
    return crops


def warp_antialiased(
    image: np.ndarray, transform: np.ndarray, size: tuple[int, int], padding: tuple[int, ...]
) -> np.ndarray:
    """Return one crop of `size`, supersampled if it shrinks `image`, with `padding` outside it."""
    scale = np.hypot(*transform[:, 0])
    # A bilinear sample covers two pixels, so half as many samples as pixels are enough.
    factor = int(np.clip(np.ceil(scale / 2 + 0.25), 1, _MAX_SUPERSAMPLING))
    offset = (1 / factor - 1) / 2
    to_crop = np.array([[1 / factor, 0, offset], [0, 1 / factor, offset]])
    crop = cv2.warpAffine(
        image,
        compose_transforms(transform, to_crop),
        (factor * size[0], factor * size[1]),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=padding,
    )
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)


def resize_image(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Approximate INTER_AREA, which is slow unless it exactly halves the image."""
    if image.shape[1::-1] == size:
        return image
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
