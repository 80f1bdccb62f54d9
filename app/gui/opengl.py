"""Prints the OpenGL version, or nothing. Run it as a process: a broken driver aborts it."""

from PySide6.QtGui import QGuiApplication, QOpenGLContext

if __name__ == "__main__":
    application, context = QGuiApplication([]), QOpenGLContext()
    if context.create():
        print(f"{context.format().majorVersion()}.{context.format().minorVersion()}")
