"""The commands and their options, as tables.c prints them."""

import json
from dataclasses import dataclass

PURPOSE = "show which threads ran on which CPUs during each phase of a program"
PATH_ARGUMENTS = {"TRACE", "FILE", "PATH", "FOLDER", "DIR", "DB", "BASELINE", "OTHER", "GLOB"}


@dataclass
class Option:
    name: str
    letter: str
    argument: str
    help: str

    @property
    def flags(self) -> list[str]:
        return ([f"-{self.letter}"] if self.letter else []) + [f"--{self.name}"]

    @property
    def takes_path(self) -> bool:
        return self.argument in PATH_ARGUMENTS


HELP = Option("help", "h", "", "list the options")


@dataclass
class Command:
    name: str  # a subcommand's has two words; that of phasescope itself is empty
    summary: str
    usage: str
    description: str
    overhead: str
    runs_command: bool
    groups: list[tuple[str, list[Option]]]
    children: list["Command"]

    @property
    def title(self) -> str:
        return f"phasescope {self.name}".strip()

    @property
    def page(self) -> str:
        return self.title.replace(" ", "-")

    @property
    def word(self) -> str:
        return self.title.split()[-1]

    @property
    def options(self) -> list[Option]:
        return [option for _, options in self.groups for option in options] + [HELP]

    def walk(self) -> list["Command"]:
        """This command, and all below it."""
        return [self] + [command for child in self.children for command in child.walk()]


def load(text: str) -> tuple[str, Command]:
    """The version, and phasescope itself."""
    tables = json.loads(text)
    description = (
        "Shows which threads ran on which CPUs during each phase of a Linux program, and\n"
        "explains why it isn't as parallel as you hoped. The program needs no rebuild.\n"
        "Recording needs root, or CAP_BPF and CAP_PERFMON; reading a trace needs neither.\n\n"
        "The exit status is 0 for success, 1 for a failure and 2 for wrong usage, unless\n"
        "a command says otherwise. An option's default is in parentheses.\n\n"
        "  sudo phasescope record --phase parse -- ./mycc big.c\n"
        "  phasescope explain"
    )
    groups = [("Options", [Option("version", "", "", "print the version")])]
    root = Command("", PURPOSE, "COMMAND [OPTIONS]", description, "", False, groups, [])
    named = {"": root}
    for row in tables["commands"]:
        row["groups"] = [
            (group["title"], [Option(**option) for option in group["options"]])
            for group in row["groups"]
        ]
        command = named[row["name"]] = Command(**row, children=[])
        named[command.name.rpartition(" ")[0]].children.append(command)
    return tables["version"], root
