"""The Kinect v2, through libfreenect2 or Microsoft's SDK."""
