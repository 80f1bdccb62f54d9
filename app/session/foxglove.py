"""The camera, floor and skeletons as Foxglove's own messages, which it draws with no set-up."""

import cv2
import numpy as np
from foxglove_schemas_protobuf.CameraCalibration_pb2 import CameraCalibration
from foxglove_schemas_protobuf.FrameTransform_pb2 import FrameTransform
from foxglove_schemas_protobuf.ImageAnnotations_pb2 import ImageAnnotations
from foxglove_schemas_protobuf.LinePrimitive_pb2 import LinePrimitive
from foxglove_schemas_protobuf.PointsAnnotation_pb2 import PointsAnnotation
from foxglove_schemas_protobuf.Quaternion_pb2 import Quaternion
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from foxglove_schemas_protobuf.Vector3_pb2 import Vector3

from kinpose.app.drawing import DRAWN_BONES, person_colour
from kinpose.device.camera import Camera
from kinpose.inference.kinematics.floor import Floor
from kinpose.inference.results import Person, Poses

CAMERA_FRAME, _FLOOR_FRAME = "colour", "floor"


def timestamp(nanoseconds: int) -> dict[str, int]:
    seconds, nanos = divmod(nanoseconds, 10**9)
    return {"seconds": seconds, "nanos": nanos}


def camera_message(camera: Camera, stamp: int) -> CameraCalibration:
    return CameraCalibration(
        timestamp=timestamp(stamp), frame_id=CAMERA_FRAME, width=camera.width, height=camera.height,
        distortion_model="plumb_bob", D=[0] * 5, K=camera.matrix.ravel(), R=np.eye(3).ravel(),
        P=(camera.matrix @ np.eye(3, 4)).ravel(),
    )  # fmt: skip


def floor_message(floor: Floor, stamp: int) -> FrameTransform:
    turn = cv2.Rodrigues(floor.axes)[0].ravel()
    half = np.linalg.norm(turn) / 2
    x, y, z = turn * np.sinc(half / np.pi) / 2
    return FrameTransform(
        timestamp=timestamp(stamp), parent_frame_id=_FLOOR_FRAME, child_frame_id=CAMERA_FRAME,
        translation=Vector3(z=floor.height), rotation=Quaternion(x=x, y=y, z=z, w=np.cos(half)),
    )  # fmt: skip


def skeletons_message(poses: Poses, stamp: int) -> ImageAnnotations:
    message = ImageAnnotations()
    for person in poses.people:
        lines = message.points.add(
            timestamp=timestamp(stamp), type=PointsAnnotation.LINE_LIST, thickness=3,
            outline_color=_colour(person),
        )  # fmt: skip
        for x, y in _bone_ends(person.pixels + 0.5):  # Foxglove counts from a pixel's corner
            lines.points.add(x=x, y=y)
    return message


def scene_message(poses: Poses, stamp: int) -> SceneUpdate:
    """One entity holds everyone, so that each message replaces the last."""
    message = SceneUpdate()
    entity = message.entities.add(timestamp=timestamp(stamp), frame_id=CAMERA_FRAME, id="people")
    for person in poses.people:
        lines = entity.lines.add(
            type=LinePrimitive.LINE_LIST, pose={"orientation": {"w": 1}}, thickness=0.02,
            color=_colour(person),
        )  # fmt: skip
        for x, y, z in _bone_ends(person.positions):
            lines.points.add(x=x, y=y, z=z)
    return message


def _bone_ends(points: np.ndarray) -> list[list[float]]:
    bones = points[DRAWN_BONES]
    return bones[np.isfinite(bones).all(axis=(1, 2))].reshape(-1, points.shape[1]).tolist()


def _colour(person: Person) -> dict[str, float]:
    red, green, blue = person_colour(person.id)
    return {"r": red / 255, "g": green / 255, "b": blue / 255, "a": 1}
