"""Sets up .venv, builds id3rs into it, and runs one task. It needs only Python 3.11+ and Rust.

python3 run.py id3rs ARGUMENTS    the id3rs command
python3 run.py test [ARGUMENTS]   the Rust and Python tests; arguments go to pytest
python3 run.py lint               rustfmt, clippy, ruff and mypy
python3 run.py bench [WORDS]      the benchmarks, or the jobs whose names hold one of the words
"""

from __future__ import annotations

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(*command: str | Path, cwd: Path | None = ROOT) -> None:
    """Run a command inside the environment, and stop if it fails."""
    environment = {**os.environ, "VIRTUAL_ENV": str(VENV), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if status := subprocess.run(command, cwd=cwd, env=environment).returncode:
        sys.exit(status)


def install(*groups: str) -> None:
    """Make the environment, and install dependency groups of pyproject.toml."""
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    run(BIN / "python", "-m", "pip", "install", "--quiet", *(package for group in groups for package in listed[group]))


def build(profile: str = "quick") -> None:
    """Build the extension into the environment."""
    run(BIN / "maturin", "develop", "--quiet", "--locked", "--profile", profile)


def main(task: str = "", *arguments: str) -> None:
    if task == "id3rs":
        install("build")
        build()
        run(BIN / "id3rs", *arguments, cwd=None)
    elif task == "test":
        # Spark is large, so it is installed only where no test may be skipped.
        install("build", "test", *(["spark"] if os.environ.get("ID3RS_REQUIRE_ALL") else []))
        build()
        run("cargo", "test", "--locked", "--features", "capi")
        run(BIN / "pytest", *arguments)
    elif task == "lint":
        install("build", "test", "lint")
        for manifest in ("Cargo.toml", "fuzz/Cargo.toml"):
            run("cargo", "fmt", "--check", "--manifest-path", manifest)
        for features in ([], ["--all-features"]):
            run("cargo", "clippy", "--locked", "--all-targets", *features, "--", "--deny", "warnings")
        run(
            "cargo",
            "clippy",
            "--manifest-path",
            "fuzz/Cargo.toml",
            "--target-dir",
            "target",
            "--",
            "--deny",
            "warnings",
        )
        run(BIN / "ruff", "check")
        run(BIN / "ruff", "format", "--check")
        run(BIN / "mypy")
    elif task == "bench":
        install("build", "test", "spark", "bench")
        build("release")
        for script in sorted(ROOT.glob("benchmarks/*_speed.py")):
            run(BIN / "python", script, *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
