"""Builds build/tilepipe and the libraries; `scons -h` lists the options.

The other targets are `all` (with samples, tests and benchmarks), `install` and `uninstall`.
pip builds the target `wheel`, through packaging/backend.py.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

VERSION = re.search(r'TP_VERSION "(.*)"', Path("include/tilepipe.h").read_text())[1]
ABI = "0"  # the soname's number, which changes only if older programs would break

options = Variables(None, ARGUMENTS)
options.AddVariables(
    ("out", "the folder to build in", "build"),
    ("sanitize", "sanitizers, such as address,undefined", ""),
    BoolVariable("isal", "use ISA-L if it is installed", True),
    BoolVariable("glfw", "build the preview window if GLFW is installed", True),
    BoolVariable("werror", "treat warnings as errors", False),
    ("PREFIX", "where to install", "/usr/local"),
    ("LIBDIR", "where to install the libraries", "$PREFIX/lib"),
    ("DESTDIR", "a folder to install under, for packaging", os.environ.get("DESTDIR", "")),
    ("emulator", "what runs a cross-built tilepipe, whose --help-all becomes the man page", ""),
)
env = Environment(ENV=os.environ, variables=options, tools=["default", "compilation_db"])
Help(options.GenerateHelpText(env))
if options.UnknownVariables():
    Exit(f"unknown option: {', '.join(options.UnknownVariables())}; see scons -h")
out = env["out"]
SetOption("num_jobs", os.cpu_count() or 1)
os.makedirs(out, exist_ok=True)
env.SConsignFile(f"{out}/signatures")
if os.environ.get("TILEPIPE_BUILD_CACHE"):
    CacheDir(os.environ["TILEPIPE_BUILD_CACHE"])

env.Replace(**{tool: os.environ[tool] for tool in ("CC", "AR", "RANLIB") if tool in os.environ})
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
for ours, usual in {"CFLAGS": "CFLAGS", "CPPFLAGS": "CPPFLAGS", "LINKFLAGS": "LDFLAGS"}.items():
    env.Append(**{ours: Split(os.environ.get(usual, ""))})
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
    "expat",
    "jansson",
    "libzstd",
    *([] if sys.platform == "darwin" else ["OpenCL"]),
]:
    if not use_package(package):
        Exit(f"pkg-config cannot find {package}; run ./dev build, or see the README")
env.Append(LIBS=["gif"])  # giflib has no pkg-config file on Debian 12
if not use_package("stb") or "stb" not in env["LIBS"]:  # only Debian builds it as a library
    env.Append(CPPDEFINES=["TP_COMPILE_STB"], CFLAGS=["-isystem/usr/include/stb"])
if env["isal"] and use_package("libisal"):
    env.Append(CPPDEFINES=["TP_HAVE_ISAL"])
elif env["isal"]:
    print("ISA-L was not found, so zlib will sum the checksums of PNG and TIFF, which is slower")
# These are loaded on first use, so only their headers are needed. Each has a folder in formats/.
left_out = []
for folder, package in {
    "webp": "libwebpdemux",
    "avif": "'libavif >= 0.11'",
    "heic": "'libheif >= 1.13'",
    "jxl": "'libjxl >= 0.7'",
}.items():
    found = Environment(ENV=os.environ, tools=[])
    if use_package(package, found):
        env.Append(CPPDEFINES=[f"TP_HAVE_{folder.upper()}"])
        env.AppendUnique(CPPPATH=found.get("CPPPATH", []))
    else:
        left_out.append(Path("formats", folder))
        print(f"{package} was not found, so this build cannot read or write {folder}")
openexr = Environment(ENV=os.environ)  # it is loaded on first use, so only its headers are taken
if use_package("'OpenEXR >= 3.1.5'", openexr):
    env.Append(CPPDEFINES=["TP_HAVE_OPENEXR"], CFLAGS=[f"-isystem{p}" for p in openexr["CPPPATH"]])
else:
    print("OpenEXR 3.1.5 or later was not found, so this build will not read EXR files")
cfitsio = Environment(ENV=os.environ, tools=[])  # likewise
if use_package("'cfitsio >= 3.47'", cfitsio):
    env.Append(CPPDEFINES=["TP_HAVE_CFITSIO"])
    env.Append(CFLAGS=[f"-isystem{path}" for path in cfitsio.get("CPPPATH", [])])
else:
    print("CFITSIO 3.47 or later was not found, so this build will not read tile-compressed FITS")
openjpeg = Environment(ENV=os.environ, tools=[])  # likewise
if use_package("'libopenjp2 >= 2.3'", openjpeg):
    env.Append(CPPDEFINES=["TP_HAVE_OPENJPEG"])
    env.Append(CFLAGS=[f"-isystem{path}" for path in openjpeg.get("CPPPATH", [])])
else:
    print("OpenJPEG 2.3 or later was not found, so this build will not read JPEG 2000 in TIFF")
blosc = Environment(ENV=os.environ, tools=[])  # likewise
if use_package("'blosc >= 1.16'", blosc):
    env.Append(CPPDEFINES=["TP_HAVE_BLOSC"])
    env.Append(CFLAGS=[f"-isystem{path}" for path in blosc.get("CPPPATH", [])])
else:
    print("Blosc 1.16 or later was not found, so this build will lack that codec of Zarr")


def embed(target: list[object], source: list[object], env: object) -> None:
    """Turns kernels/*/*.cl into the lists of kernels/embedded.h."""
    lines = ['#include "kernels/embedded.h"']
    for folder in ("filters", "lib", "codecs"):
        lines.append(f"const tp_embedded tp_embedded_{folder}[] = {{")
        for path in sorted(Path(str(node)) for node in source):
            if path.parent.name == folder:
                codes = ",".join(str(byte) for byte in path.read_text("ascii").encode() + b"\0")
                lines.append(f'{{"{path.stem}", (const char[]){{{codes}}}}},')
        lines.append("{0, 0}};")
    Path(str(target[0])).write_text("\n".join(lines) + "\n")


def list_recipes(target: list[object], source: list[object], env: object) -> None:
    """Makes tp_recipes of kernels/recipe.h from the recipes that kernels/recipes defines."""
    texts = "".join(Path(str(node)).read_text() for node in source)
    names = sorted(re.findall(r"^const tp_recipe (\w+) =", texts, re.MULTILINE))
    Path(str(target[0])).write_text(
        f'#include "kernels/recipe.h"\nextern const tp_recipe {", ".join(names)};\n'
        f"const tp_recipe *const tp_recipes[] = {{&{', &'.join(names)}, 0}};\n"
    )


def list_exports(target: list[object], source: list[object], env: object) -> None:
    """Tells the linker to export the functions that the header declares, and no others."""
    names = re.findall(r"^\w.*?\b(tp_\w+)\(", Path(str(source[0])).read_text(), re.MULTILINE)
    if sys.platform == "darwin":
        text = "".join(f"_{name}\n" for name in names)
    else:
        text = f"TILEPIPE_{ABI} {{ global: {'; '.join(names)}; local: *; }};\n"
    Path(str(target[0])).write_text(text)


def objects(*patterns: str, builder: object = env.Object) -> list[object]:
    paths = sorted(path for pattern in patterns for path in Path().glob(pattern))
    paths = [path for path in paths if path.parent not in left_out]
    return [builder(f"{out}/objects/{path.with_suffix('')}.o", str(path)) for path in paths]


# Both libraries are made of the same objects. The command has the static one.
pic = env.Clone()
pic.Append(SHCCFLAGS=[] if sys.platform == "darwin" else ["-fno-semantic-interposition"])
embedded = env.Command(f"{out}/embedded.c", Glob("kernels/*/*.cl"), Action(embed, "embed kernels"))
recipes = env.Command(
    f"{out}/recipes.c", Glob("kernels/recipes/*.c"), Action(list_recipes, "list recipes")
)
folders = ["base", "formats", "kernels", "tiling", "pipeline"]
parts = objects(*(f"{folder}/**/*.c" for folder in folders), builder=pic.SharedObject)
parts += pic.SharedObject(f"{out}/embedded.o", embedded)
parts += pic.SharedObject(f"{out}/recipes.o", recipes)
library = env.StaticLibrary(f"{out}/tilepipe", parts)
exports = env.Command(f"{out}/exports", "include/tilepipe.h", Action(list_exports, "list exports"))
if sys.platform == "darwin":
    pic.Append(SHLINKFLAGS=[f"-Wl,-exported_symbols_list,{exports[0]}"])
    pic.Append(SHLINKFLAGS=["-Wl,-install_name,@rpath/libtilepipe.dylib"])
else:
    pic.Append(SHLINKFLAGS=[f"-Wl,--version-script={exports[0]}", "-Wl,--as-needed"])
    pic.Replace(SHLIBVERSION=VERSION, SOVERSION=ABI)
shared = pic.SharedLibrary(f"{out}/tilepipe", parts)
Depends(shared, exports)

glfw = Environment(ENV=os.environ, tools=[])  # it is loaded on first use too
has_window = env["glfw"] and use_package("'glfw3 >= 3.3'", glfw)
window = env.Clone()
window.Append(CFLAGS=[f"-isystem{path}" for path in glfw.get("CPPPATH", [])])
viewer = "viewer/*/*.c" if has_window else "viewer/absent.c"
app = [*objects("app/**/*.c"), *objects(viewer, builder=window.Object), library]
Default(env.Program(f"{out}/tilepipe", app), shared)


def python_package(folder: str) -> list[object]:
    """Its library has one name on every system, and finds the sample kernels beside it."""
    files = {Path("libtilepipe.so"): shared[0]}
    files |= {path: str(path) for path in Path().glob("samples/kernels/*.cl")}
    for path in Path("python/tilepipe").rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            files[path.relative_to("python/tilepipe")] = str(path)
    return [env.InstallAs(f"{folder}/tilepipe/{name}", source) for name, source in files.items()]


def wheel_command(folder: str) -> list[object]:
    """The command as the shared object that packaging/launcher.c loads."""
    only_main = env.Textfile(f"{out}/command-exports", ["{ global: main; local: *; };"])
    how = window.Clone(SHLIBPREFIX="")
    how.Append(SHLINKFLAGS=[f"-Wl,--version-script={only_main[0]}", "-Wl,--as-needed"])
    paths = sorted([*Path().glob("app/**/*.c"), *Path().glob(viewer)])
    own = [how.SharedObject(f"{out}/objects/{p.with_suffix('.os')}", str(p)) for p in paths]
    command = how.SharedLibrary(f"{folder}/tilepipe/command", [*own, *parts])
    Depends(command, only_main)
    return command


launcher = env.Program(f"{out}/launcher", objects("packaging/launcher.c"), LIBS=["dl"])
if "wheel" in COMMAND_LINE_TARGETS:  # or clang-tidy would find two ways to compile the command
    script = env.InstallAs(f"{out}/wheel/tilepipe-{VERSION}.data/scripts/tilepipe", launcher)
    Alias("wheel", [script, python_package(f"{out}/wheel"), wheel_command(f"{out}/wheel")])


def installer(verb: str) -> object:
    places = [f"--{key.lower()}={env.subst(f'${key}')}" for key in ("PREFIX", "LIBDIR", "DESTDIR")]
    command = [sys.executable, "-B", "packaging/install.py", verb, f"--build={out}", *places]
    command += [f"--emulator={env['emulator']}", f"--libs={env.subst('$_LIBDIRFLAGS $_LIBFLAGS')}"]
    command += [f"--abi={ABI}"]
    return Action(lambda target, source, env: subprocess.call(command), verb)


AlwaysBuild(Alias("install", list(DEFAULT_TARGETS), installer("install")))
AlwaysBuild(Alias("uninstall", [], installer("uninstall")))

# With these the tests can run scons on this build without changing it.
names = ("CC", "AR", "RANLIB", "CFLAGS", "CPPFLAGS", "LDFLAGS")
arguments = {key: value for key, value in ARGUMENTS.items() if key.islower()}  # but the places
settings = {"arguments": arguments, "environment": {name: os.environ.get(name) for name in names}}
extras = env.Textfile(f"{out}/settings.json", [Value(json.dumps(settings))])
extras += env.CompilationDatabase(f"{out}/compile_commands.json")
client = env.Clone(CPPPATH=["#include"], CPPDEFINES=[], LIBS=["tilepipe"], LIBPATH=[out])
client.Append(RPATH=[Dir(out).abspath])
for path in Path().glob("samples/library/*.c"):
    sources = objects(str(path), builder=client.Object)
    extras += client.Program(f"{out}/{path.with_suffix('')}", sources)
for path in (
    p for folder in ("samples", "bench", "tests/programs") for p in Path(folder).glob("*.c")
):
    extras += env.Program(f"{out}/{path.with_suffix('')}", [*objects(str(path)), library])
# These two can fail any allocation, thread start or write of ours.
wrappers = Path("tests/programs/sweep/wrapped.c")
wrapped = re.findall(r"^WRAP\(.*?, (\w+),", wrappers.read_text(), re.MULTILINE)
wrapping = [*env["LINKFLAGS"], *(f"-Wl,--wrap={name}" for name in wrapped)]
for name, sources in {
    "sweep": [
        *objects(f"{wrappers.parent}/*.c", "app/option*.c", "app/values.c", "app/shard.c"),
        library,
    ],
    "faulty": [*objects(str(wrappers)), *app],
}.items():
    extras += env.Program(f"{out}/tests/{name}", sources, LINKFLAGS=wrapping)
for path in Path().glob("tests/unit/test_*.c"):
    sources = [*objects(str(path)), library]
    extras += env.Program(f"{out}/tests/{path.stem}", sources, LIBS=[*env["LIBS"], "cmocka"])
# Only with ASan's own `new` does a leak's stack reach the driver that tests/lsan.supp names.
fuzzing = [*env["LINKFLAGS"], "-fsanitize=fuzzer", "-fsanitize-link-c++-runtime"]
for path in Path().glob("tests/fuzz/*.c"):
    sources = [*objects(str(path)), library]
    Alias("fuzzers", env.Program(f"{out}/fuzz_{path.stem}", sources, LINKFLAGS=fuzzing))
layer = objects("tests/layer/*.c", builder=layer_env.SharedObject)
extras += layer_env.SharedLibrary(f"{out}/tests/layer", layer)
probe = objects("tests/heap_probe.c", builder=layer_env.SharedObject)
extras += layer_env.SharedLibrary(f"{out}/tests/heap_probe", probe)
Alias("all", [*DEFAULT_TARGETS, *python_package(f"{out}/python"), launcher, *extras])
