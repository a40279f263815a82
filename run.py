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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
# Seconds. Rust's test runner has no limit of its own, so one hang would otherwise never end.
RUST_TEST_LIMIT = 900


def run(*command: str | Path, cwd: Path | None = ROOT, timeout: float | None = None) -> None:
    """Run a command inside the environment, and stop if it fails."""
    environment = {**os.environ, "VIRTUAL_ENV": str(VENV), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if status := subprocess.run(command, cwd=cwd, env=environment, timeout=timeout).returncode:
        sys.exit(status)


def install(*groups: str) -> None:
    """Make the environment, and install dependency groups of pyproject.toml."""
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    packages = [package for group in groups for package in listed[group]]
    # Only a small part of these packages is ever imported, and Python compiles that part then.
    run(BIN / "python", "-m", "pip", "install", "--quiet", "--no-compile", *packages)


def build() -> None:
    """Build the extension into the environment."""
    run(BIN / "maturin", "develop", "--quiet", "--locked", "--release")


def test(*arguments: str) -> None:
    """Run the Rust tests, then the Python tests."""
    # Spark is large, so it is installed only where no test may be skipped.
    install("build", "test", *(["spark"] if os.environ.get("ID3RS_REQUIRE_ALL") else []))
    # Most of the extension's build uses one core, which leaves the others to the Rust tests.
    with ThreadPoolExecutor() as pool:
        extension = pool.submit(build)
        cargo_test = ("cargo", "test", "--locked", "--features", "capi")
        run(*cargo_test, "--no-run")
        run(*cargo_test, timeout=RUST_TEST_LIMIT)
        extension.result()
    run(BIN / "pytest", "--numprocesses", "auto", *arguments)


def main(task: str = "", *arguments: str) -> None:
    if task == "id3rs":
        install("build")
        build()
        run(BIN / "id3rs", *arguments, cwd=None)
    elif task == "test":
        test(*arguments)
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
        build()
        for script in sorted(ROOT.glob("benchmarks/*_speed.py")):
            run(BIN / "python", script, *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
