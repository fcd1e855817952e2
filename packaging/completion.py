"""Writes the completions for bash and zsh."""

import re
import shlex

from interface import Interface, Option

BASH = r"""# bash completion for tilepipe

_tilepipe_stage() {
    local keys=
    if [[ $1 != *:* ]]; then
        compopt -o filenames -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -W '@FILTERS@' -- "$1"; compgen -f -X '!*.cl' -- "$1")
        return
    fi
    case ${1%%:*} in
@KEYS@
    esac
    # A comma does not end one of bash's words, so the reply repeats what is before it.
    local typed=${1##*[:,=]} word=${1##*[:=]}
    local before=${word%"$typed"}
    [[ ${1##*[:,]} == *=* ]] && keys=
    mapfile -t COMPREPLY < <(compgen -P "$before" -S = -W "$keys" -- "$typed")
    if ((${#COMPREPLY[@]} > 0)); then
        compopt -o nospace 2>/dev/null
    else
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -P "$before" -f -- "$typed")
    fi
}

_tilepipe() {
    # COMP_WORDS is split at : and = as well, so the words come from the line.
    local line=${COMP_LINE:0:COMP_POINT} words choices=
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    local word=${words[${#words[@]} - 1]} option=${words[${#words[@]} - 2]}
    [[ $word == --*=* ]] && option=${word%%=*} word=${word#*=}
    [[ $line == *" -- "* ]] && option=--
    COMPREPLY=()
    case $option in
    -f | --filter) _tilepipe_stage "$word"; return ;;
@VALUES@
    *)
        if [[ $word == -* && $option != -- ]]; then
            choices='@OPTIONS@'
        else
            compopt -o default 2>/dev/null
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _tilepipe tilepipe
"""

ZSH = """#compdef tilepipe

_tilepipe_stage() {
    local -a filters keys
    local name=${PREFIX%%:*}
    if ! compset -P 1 '*:'; then
        filters=(
@FILTERS@
        )
        _describe -t filters filter filters
        _files -g '*.cl'
        return
    fi
    case $name in
@KEYS@
    esac
    compset -P '*,'
    if compset -P '*='; then
        _files
    else
        compadd -S = -a keys || _files
    fi
}

_arguments -S \\
@OPTIONS@
    '1:input:_files' '2:output:_files'
"""


def fill(template: str, **parts: str) -> str:
    return re.sub("@([A-Z]+)@", lambda found: parts[found[1].lower()], template)


def first_sentence(text: str) -> str:
    return re.split(r"\.(?: |$)", text.replace("`", ""))[0]


def bash(tool: Interface) -> str:
    return fill(
        BASH,
        filters=" ".join(each.name for each in tool.filters),
        keys="\n".join(f"    {f.name}) keys='{' '.join(f.keys)}' ;;" for f in tool.filters),
        values="\n".join(
            f"    {' | '.join(option.spellings)}) choices='{' '.join(option.choices)}' ;;"
            for option in tool.options
            if option.value not in ("", "FILE") and option.name != "--filter"
        ),
        options=" ".join(option.name for option in tool.options),
    )


def zsh_specifications(option: Option) -> list[str]:
    about = re.sub(r"([][\\:])", r"\\\1", first_sentence(option.help))
    about = f"[{about}]" if about else ""
    if not option.value:
        return [name + about for name in option.spellings]
    repeat, action = "", f"({' '.join(option.choices)})" if option.choices else " "
    if option.name == "--filter":
        repeat, action = "*", "_tilepipe_stage"
    elif option.value == "FILE":
        action = "_files"
    value = option.value.replace(":", r"\:")
    return [
        f"{repeat}{name}{'=' if name == option.name else '+'}{about}:{value}:{action}"
        for name in option.spellings
    ]


def zsh(tool: Interface) -> str:
    filters = (shlex.quote(f"{f.name}:{first_sentence(f.about)}") for f in tool.filters)
    options = (text for option in tool.options for text in zsh_specifications(option))
    return fill(
        ZSH,
        filters="\n".join(f"            {text}" for text in filters),
        keys="\n".join(f"    {f.name}) keys=({' '.join(f.keys)}) ;;" for f in tool.filters),
        options="\n".join(f"    {shlex.quote(text)} \\" for text in options),
    )
