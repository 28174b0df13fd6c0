"""Where the sources and the build are.

TENON_BUILD_DIR names the build tree, which is build/release without it.
"""

import os
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("TENON_BUILD_DIR", SOURCE_DIR / "build" / "release"))
