"""Builds build/tilepipe. `scons -h` lists the options; `scons all` adds tests and benchmarks."""

import os
import sys
from pathlib import Path

options = Variables(None, ARGUMENTS)
options.AddVariables(
    ("out", "the folder to build in", "build"),
    ("sanitize", "sanitizers, such as address,undefined", ""),
    BoolVariable("isal", "use ISA-L if it is installed", True),
    BoolVariable("glfw", "build the preview window if GLFW is installed", True),
    BoolVariable("werror", "treat warnings as errors", False),
)
env = Environment(ENV=os.environ, variables=options, tools=["default", "compilation_db"])
Help(options.GenerateHelpText(env))
if options.UnknownVariables():
    Exit(f"unknown option: {', '.join(options.UnknownVariables())}; see scons -h")
out = env["out"]
SetOption("num_jobs", os.cpu_count() or 1)
os.makedirs(out, exist_ok=True)
env.SConsignFile(f"{out}/signatures")

env["CC"] = os.environ.get("CC", env["CC"])
env.Append(
    CFLAGS=["-std=c11", "-O3", "-g", "-pthread", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic"],
    CPPDEFINES=["_GNU_SOURCE"],
    CPPPATH=["#", "#include"],
    LINKFLAGS=["-pthread"],
    LIBS=["m", "dl"],
)
if env["werror"]:
    env.Append(CFLAGS=["-Werror"])
if not os.environ.get("V"):
    env.Replace(CCCOMSTR="cc $SOURCE", SHCCCOMSTR="cc $SOURCE", LINKCOMSTR="link $TARGET")
    env.Replace(SHLINKCOMSTR="link $TARGET", ARCOMSTR="ar $TARGET", RANLIBCOMSTR="ranlib $TARGET")
env.MergeFlags({"CFLAGS": Split(os.environ.get("CFLAGS", ""))})
env.MergeFlags({"LINKFLAGS": Split(os.environ.get("LDFLAGS", ""))})
layer_env = env.Clone()  # preloaded into any build, so without sanitizers or libraries
if env["sanitize"]:
    flags = [f"-fsanitize={env['sanitize']}", "-fno-sanitize-recover=all"]
    flags += ["-fsanitize=fuzzer-no-link"] if "fuzzers" in COMMAND_LINE_TARGETS else []
    env.Append(CFLAGS=[*flags, "-O1", "-fno-omit-frame-pointer"], LINKFLAGS=flags)


def use_package(name: str, to: Environment = env) -> bool:
    try:
        to.ParseConfig(f"{os.environ.get('PKG_CONFIG', 'pkg-config')} --cflags --libs {name} 2>&-")
    except OSError:
        return False
    return True


if sys.platform == "darwin":
    env.Append(FRAMEWORKS=["OpenCL"], LIBS=["iconv"])
for package in [
    "libpng",
    "zlib",
    "libjpeg",
    "libtiff-4",
    "lcms2",
    *([] if sys.platform == "darwin" else ["OpenCL"]),
]:
    if not use_package(package):
        Exit(f"pkg-config cannot find {package}; run ./dev build, or see the README")
if not use_package("stb") or "stb" not in env["LIBS"]:  # only Debian builds it as a library
    env.Append(CPPDEFINES=["TP_COMPILE_STB"], CFLAGS=["-isystem/usr/include/stb"])
if env["isal"] and use_package("libisal"):
    env.Append(CPPDEFINES=["TP_HAVE_ISAL"])
elif env["isal"]:
    print("ISA-L was not found, so PNG will use zlib, which is several times slower")


def embed(target: list[object], source: list[object], env: object) -> None:
    """Turns kernels/*/*.cl into the lists of kernels/embedded.h."""
    lines = ['#include "kernels/embedded.h"']
    for folder in ("filters", "steps", "lib"):
        lines.append(f"const tp_embedded tp_embedded_{folder}[] = {{")
        for path in sorted(Path(str(node)) for node in source):
            if path.parent.name == folder:
                codes = ",".join(str(byte) for byte in path.read_text("ascii").encode() + b"\0")
                lines.append(f'{{"{path.stem}", (const char[]){{{codes}}}}},')
        lines.append("{0, 0}};")
    Path(str(target[0])).write_text("\n".join(lines) + "\n")


def objects(*patterns: str) -> list[object]:
    paths = sorted(path for pattern in patterns for path in Path().glob(pattern))
    return [env.Object(f"{out}/objects/{path.with_suffix('')}", str(path)) for path in paths]


embedded = env.Command(f"{out}/embedded.c", Glob("kernels/*/*.cl"), Action(embed, "embed kernels"))
folders = ["base", "formats", "kernels", "kernels/recipes", "tiling", "pipeline"]
library = env.StaticLibrary(
    f"{out}/tilepipe", [*objects(*(f"{folder}/*.c" for folder in folders)), embedded]
)
window = env.Clone()
if env["glfw"] and use_package("glfw3", window):
    viewer = [p for p in Path("viewer").glob("*.c") if p.name != "absent.c"]
else:
    viewer = list(Path("viewer").glob("absent.c"))
viewer = [window.Object(f"{out}/objects/{p.with_suffix('')}", str(p)) for p in sorted(viewer)]
Default(window.Program(f"{out}/tilepipe", [*objects("app/*.c"), *viewer, library]))

extras = [env.CompilationDatabase(f"{out}/compile_commands.json")]
for path in (
    p for folder in ("samples", "bench", "tests/programs") for p in Path(folder).glob("*.c")
):
    extras += env.Program(f"{out}/{path.with_suffix('')}", [*objects(str(path)), library])
for path in Path().glob("tests/unit/test_*.c"):
    sources = [*objects(str(path)), library]
    extras += env.Program(f"{out}/tests/{path.stem}", sources, LIBS=[*env["LIBS"], "cmocka"])
for path in Path().glob("tests/fuzz/*.c"):
    sources, linking = [*objects(str(path)), library], [*env["LINKFLAGS"], "-fsanitize=fuzzer"]
    Alias("fuzzers", env.Program(f"{out}/fuzz_{path.stem}", sources, LINKFLAGS=linking))
layer = [
    layer_env.SharedObject(f"{out}/objects/{path.with_suffix('')}", str(path))
    for path in sorted(Path().glob("tests/layer/*.c"))
]
if layer:
    extras += layer_env.SharedLibrary(f"{out}/tests/layer", layer)
Alias("all", [*DEFAULT_TARGETS, *extras])
