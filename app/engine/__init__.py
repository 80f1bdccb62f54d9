"""The threads that capture and infer. No Qt."""
