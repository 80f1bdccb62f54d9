"""Builds pylibfreenect2 against the installed driver, and checks that it imports.

python -m kinpose.device.kinect.install [PREFIX]
"""

import os
import subprocess
import sys
from pathlib import Path

from kinpose.device.errors import SourceError

# The latest release, 0.1.4, does not compile on Python 3.13 or later.
_BINDING = "git+https://github.com/r9y9/pylibfreenect2@0c3dd2b139f1d3f3f39a0a4d698b387465cc9e65"
_USUAL_PREFIXES = Path("/usr/local"), Path("~/freenect2"), Path("/usr"), Path("/opt/homebrew")
_CHECK = "from kinpose.device.kinect.freenect import import_binding; import_binding()"


def find_prefix(named: str | None) -> Path:
    places = [path.expanduser().resolve() for path in ([Path(named)] if named else _USUAL_PREFIXES)]
    for prefix in places:
        has_header = (prefix / "include/libfreenect2/config.h").is_file()
        if has_header and any(prefix.glob("lib/libfreenect2.*")):
            return prefix
    raise SourceError(
        f"libfreenect2 is not installed in {' or '.join(map(str, places))}. Build and install it "
        "as docs/kinect.md says. Then name the folder that it was installed to, not its source "
        "tree: make kinect PREFIX=/path"
    )


def install_binding(prefix: Path) -> None:
    """The build embeds `prefix` as the extension's rpath, so no library path need be set."""
    environment = os.environ | {"LIBFREENECT2_INSTALL_PREFIX": str(prefix)}
    environment.pop("LIBFREENECT2_BUILD_DIR", None)  # it would take precedence over the prefix
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    commands = [
        # A cached wheel may be linked against another build of the driver.
        [*pip, "--no-cache-dir", "--no-deps", "--force-reinstall", _BINDING],
        [sys.executable, "-c", _CHECK],
    ]
    for command in commands:
        if subprocess.run(command, env=environment, check=False).returncode:
            raise SourceError(
                "The binding could not be installed, for the reason above. It needs the network, "
                "git, a C++ compiler and Python's headers. On Debian or Ubuntu: "
                "sudo apt-get install git build-essential python3.14-dev"
            )


if __name__ == "__main__":
    try:
        found = find_prefix(next(iter(sys.argv[1:]), os.environ.get("LIBFREENECT2_INSTALL_PREFIX")))
        print(f"Building the binding against libfreenect2 in {found}.", flush=True)
        install_binding(found)
    except SourceError as error:
        sys.exit(str(error))
    print("Installed. Plug the Kinect in, and run .venv/bin/kinpose doctor.")
