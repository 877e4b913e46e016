"""Writes the man pages, the completions and commands.md: generate.py FOLDER < tables.json"""

import sys
from pathlib import Path

import model
import pages
import shells


def main() -> None:
    folder = Path(sys.argv[1])
    version, root = model.load(sys.stdin.read())
    files = {f"{command.page}.1": pages.man_page(command, version) for command in root.walk()}
    files["commands.md"] = pages.markdown(root)
    files["phasescope.bash"] = shells.bash(root)
    files["phasescope.zsh"] = shells.zsh(root)
    files["phasescope.fish"] = shells.fish(root)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
