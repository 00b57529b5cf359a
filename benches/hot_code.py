"""Writes hot-code.ld, which has the linker put the functions that a daemon runs next to each other.

    cargo rustc --release --bin phonond -- -C strip=none
    python3 benches/hot_code.py target/release/phonond

It needs valgrind and nm. A list that is out of date costs memory, and nothing else.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

SCRIPT = Path(__file__).parent.parent / "config/link/hot-code.ld"
# Each section holds what a part of the benchmark runs, and the sections before it do not.
SECTIONS = {"at_rest": "start", "in_a_turn": "history"}
# A shorter pattern may take in this much code that did not run, for each pattern that it saves.
WASTE_BYTES = 400


def stem(symbol: str) -> str:
    """The part of a symbol that stays the same from one build to the next."""
    return re.sub(
        r"17h[0-9a-f]{16}E.*|[.'].?\d+$|\.(part|isra|constprop|cold).*", "", symbol
    )


def sizes(binary: Path) -> dict[str, int]:
    """The bytes of code under each stem."""
    found: dict[str, int] = {}
    for line in subprocess.check_output(
        ["nm", "-S", "--defined-only", binary], text=True
    ).splitlines():
        match line.split():
            case [_, size, "t" | "T" | "W", symbol]:
                found[stem(symbol)] = found.get(stem(symbol), 0) + int(size, 16)
    return found


def trace(binary: Path, part: str) -> set[str]:
    """The stems that the daemon runs during a trial of that part."""
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="") as directory:
        wrapper, copy, link = (
            Path(directory, "wrapper"),
            Path(directory, "phonond"),
            Path(f"{directory}x"),
        )
        # Under valgrind a daemon cannot start keepers from /proc/self/exe, so the copy has a link as long.
        copy.write_bytes(binary.read_bytes().replace(b"/proc/self/exe", bytes(link)))
        link.symlink_to(copy)
        options = f"-q --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file={directory}/calls.%p"
        wrapper.write_text(f'#!/bin/sh\nexec valgrind {options} {copy} "$@"\n')
        wrapper.chmod(0o700)
        copy.chmod(0o700)
        trial = ["cargo", "test", "--bench", "daemon", "--", part]
        try:
            subprocess.run(
                trial, env=os.environ | {"PHONOND": str(wrapper)}, check=True
            )
        finally:
            link.unlink()
        calls = (file.read_text() for file in Path(directory).glob("calls.*"))
        return {
            stem(name)
            for text in calls
            for name in re.findall(r"^c?fn=(.*)", text, re.MULTILINE)
        }


def cover(prefix: str, code: dict[str, int], hot: set[str]) -> list[str]:
    """Few patterns that match the hot stems in `code`, all of which begin with `prefix`."""
    count = len(hot & code.keys())
    if count == 0:
        return []
    if sum(size for name, size in code.items() if name not in hot) <= WASTE_BYTES * (
        count - 1
    ):
        return [f"{prefix}*"]
    patterns = (
        [f"{prefix}17h*" if prefix.startswith("_ZN") else prefix]
        if prefix in hot
        else []
    )
    longer = sorted(name for name in code if name != prefix)
    for start, names in itertools.groupby(longer, lambda name: name[: len(prefix) + 1]):
        patterns += cover(start, {name: code[name] for name in names}, hot)
    return patterns


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    code, script = sizes(binary), "/* Written by hot_code.py. */\nSECTIONS {\n"
    for section, part in SECTIONS.items():
        patterns = cover("", code, trace(binary, part) & code.keys())
        # The compiler files what it takes for rare under this name, and some of that runs at every start.
        patterns += ["unlikely.*"] if part == "start" else []
        words = textwrap.fill(
            " ".join(f".text.{pattern}" for pattern in patterns),
            200,
            break_long_words=False,
        )
        script += f".text.{section} : {{ *(\n{words}\n) }}\n"
        taken = tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*"))
        code = {
            name: size
            for name, size in code.items()
            if not f"{name}17h".startswith(taken) and name not in patterns
        }
    SCRIPT.write_text(f"{script}}} INSERT BEFORE .text;\n")


if __name__ == "__main__":
    main()
