"""The command line of `python3`."""

import os
import platform
import runpy
import sys
import warnings
import zipfile
from importlib.util import find_spec
from typing import NoReturn

from . import missing, program, search_path
from .reads import uncounted

__tracebackhide__ = True

USAGE = """\
usage: python3 [OPTION]... [-c CODE | -m MODULE | FILE | -] [ARGUMENT]...
options: -E -I -P -S -u -V -W FILTER; and -B -q -s -X NAME, which change nothing here"""
FLAGS = "BEIPqSsu"
WITH_VALUE = "cmWX"


def main(arguments: list[str]) -> None:
    name, *rest = arguments
    sys.orig_argv = arguments
    if os.path.basename(name) == "pytest":
        # Unlike `python3 -m pytest` this would not search the working folder, but the project
        # cannot be installed here, which is what its tests count on.
        rest = ["-m", "pytest", *rest]
    options = _take_options(rest)
    flags = {letter for letter, _ in options}
    if "u" in flags:
        vars(sys)["stdout"].reconfigure(line_buffering=True)

    def set_up(first: str, argv0: str) -> None:
        sys.argv = [argv0, *rest]
        search_path.set_up(
            None if flags & {"I", "P"} else first,
            use_environment=not flags & {"I", "E"},
            use_project="S" not in flags,
        )
        sys.warnoptions.extend(value for letter, value in options if letter == "W")
        vars(warnings)["_processoptions"](sys.warnoptions)

    match options[-1:]:
        case [("c", code)]:
            set_up("", "-c")
            program.execute(code, "<code>")
        case [("m", module)]:
            set_up(os.getcwd(), "-m")
            package = module.partition(".")[0]
            if package and package != "__main__" and find_spec(package) is None:
                sys.exit(f"python3: No module named {package}\n{missing.hint(package)}")
            vars(runpy)["_run_module_as_main"](module)
        case _ if rest[:1] in ([], ["-"]):
            set_up("", rest.pop(0) if rest else "")
            program.execute(sys.stdin.buffer.read(), "<stdin>")
        case _:
            file = rest.pop(0)
            path = os.path.abspath(file)
            if os.path.isdir(path) or path.endswith((".pyz", ".zip")) and zipfile.is_zipfile(path):
                set_up(path, file)
                vars(runpy)["_run_module_as_main"]("__main__", alter_argv=False)
            else:
                source = _read(file, path)
                set_up(os.path.dirname(path), file)
                program.execute(source, path, __file__=path)


def _take_options(words: list[str]) -> list[tuple[str, str]]:
    """Removes the interpreter's own options from `words`. `-c` and `-m` end them."""
    options: list[tuple[str, str]] = []
    while words and words[0].startswith("-") and words[0] != "-":
        word = words.pop(0)
        if word == "--":
            break
        letters = {"--version": "V", "--help": "h"}.get(word, word[1:])
        while letters:
            letter, letters = letters[0], letters[1:]
            if letter in "Vh":
                print(USAGE if letter == "h" else f"Python {platform.python_version()}")
                sys.exit()
            elif letter in FLAGS:
                options.append((letter, ""))
            elif letter not in WITH_VALUE:
                _fail(f"the option {word} is not supported here\n{USAGE}")
            elif not letters and not words:
                _fail(f"the option -{letter} needs a value\n{USAGE}")
            else:
                options.append((letter, letters or words.pop(0)))
                if letter in "cm":
                    return options
                break
    return options


@uncounted
def _read(file: str, path: str) -> bytes:
    try:
        with open(path, "rb") as script:
            return script.read()
    except OSError as error:
        _fail(f"can't open file {file!r}: {error.strerror}")


def _fail(message: str) -> NoReturn:
    print(f"python3: {message}", file=sys.stderr)
    sys.exit(2)
