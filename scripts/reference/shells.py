"""Completions for bash, zsh and fish."""

import re
from shlex import quote

from model import Command, Option

BASH = """\
# bash completion for phasescope

# Sets the caller's variables for the command $1.
_phasescope_table() {
    commands='' options='' valued='' paths='' runs=''
    case $1 in
@CASES@
    esac
}

_phasescope() {
    local commands options valued paths runs name='' i word
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    _phasescope_table ''
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word && " $commands " == *" $word "* ]]; then
            name=${name:+$name }$word
            _phasescope_table "$name"
        elif [[ $word == -- && $runs ]]; then
            if ((i + 1 == COMP_CWORD)) && [[ $current != */* ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            else
                compopt -o default
            fi
            return
        fi
    done
    # bash splits --option=value into three words.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $previous && " $paths " == *" $previous "* ]]; then
        compopt -o default
    elif [[ $previous && " $valued " == *" $previous "* ]]; then
        return
    elif [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
    elif [[ $commands ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
    else
        compopt -o default
    fi
}

complete -F _phasescope phasescope
"""


def brief(option: Option) -> str:
    return option.help.split(";")[0]


def bash(root: Command) -> str:
    cases = []
    for command in root.walk():
        options = command.options
        variables = {
            "commands": [child.word for child in command.children],
            "options": [f"--{option.name}" for option in options],
            "valued": [flag for option in options if option.argument for flag in option.flags],
            "paths": [flag for option in options if option.takes_path for flag in option.flags],
            "runs": ["yes"] if command.runs_command else [],
        }
        cases.append(f"    {quote(command.name)})")
        cases += [f"        {name}={quote(' '.join(v))}" for name, v in variables.items() if v]
        cases.append("        ;;")
    return BASH.replace("@CASES@", "\n".join(cases))


def zsh_escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_specs(option: Option) -> list[str]:
    action = "_files" if option.takes_path else "_pids" if option.name == "pid" else " "
    value = f":{zsh_escape(option.argument)}:{action}" if option.argument else ""
    return [
        f"*{flag}{('=' if flag.startswith('--') else '+') if value else ''}"
        f"[{zsh_escape(brief(option))}]{value}"
        for flag in option.flags
    ]


def zsh(root: Command) -> str:
    lines = ["#compdef phasescope"]
    for command in root.walk():
        specs = [spec for option in command.options for spec in zsh_specs(option)]
        if command.children:
            specs += ["1: :->command", "*:: :->rest"]
        else:
            specs.append("*:::command:_normal" if command.runs_command else "*:file:_files")
        lines += ["", f"_{command.page}-words() {{"]
        lines.append("    local context state state_descr line; local -A opt_args")
        lines.append(" \\\n        ".join(["    _arguments -S", *map(quote, specs)]))
        if command.children:
            listed = " ".join(quote(f"{c.word}:{c.summary}") for c in command.children)
            lines += [
                f"    local ret=$? called=_{command.page}-$words[1]-words",
                f"    local -a listed=({listed})",
                "    case $state in",
                "    command) _describe command listed ;;",
                "    rest) (( $+functions[$called] )) && $called ;;",
                "    *) return ret ;;",
                "    esac",
            ]
        lines.append("}")
    return "\n".join([*lines, "", '_phasescope-words "$@"', ""])


FISH = """\
# fish completion for phasescope

# Whether the line begins with these commands, and has not yet come to a program after --.
function __phasescope_in
    set -l words (commandline -opc)
    not contains -- -- $words; and string match -q -- "$argv *" "$words[2..-1] "
end

# Whether the line has just these commands.
function __phasescope_at
    set -l words (commandline -opc)
    test "$words[2..-1]" = "$argv"
end
"""


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def fish(root: Command) -> str:
    lines = [FISH]
    for command in root.walk():
        test = "__phasescope_at" if command.children else "__phasescope_in"
        start = f"complete -c phasescope -n {fish_quote(f'{test} {command.name}')}"
        for child in command.children:
            lines.append(f"{start} -f -a {child.word} -d {fish_quote(child.summary)}")
        for option in command.options:
            letter = f" -s {option.letter}" if option.letter else ""
            value = " -r -F" if option.takes_path else " -x" if option.argument else ""
            if option.name == "pid":
                value += " -a '(__fish_complete_pids)'"
            lines.append(f"{start}{letter} -l {option.name}{value} -d {fish_quote(brief(option))}")
    return "\n".join(lines) + "\n"
