"""#include in a user's kernel, and what a compile error shows."""

import ctypes
import re
from pathlib import Path

import pngs
import pytest
from command import BUILD, SANITIZED, stages
from images import scene
from numpy.testing import assert_array_equal
from test_kernels import COMPILERS

IMAGE = scene(24, 16) // 2
JOB = ["in.png", "out.png"]
PIXEL = "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y) + (LEVELS) / 255.0f; }\n"


@pytest.fixture(autouse=True)
def image(tp):
    pngs.write("in.png", IMAGE)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def guarded(name, text):
    return f"/* A header. */\n#ifndef {name}\n#define {name}\n{text}\n#endif // {name}\n"


def assert_adds(tp, levels, *chain):
    assert_array_equal(tp.filter(IMAGE, *stages(chain)), IMAGE + levels)


def test_a_header_is_found_beside_its_includer_and_then_in_the_working_folder(tp):
    folder = 'my "odd" kernels'
    write(
        {
            f"{folder}/k.cl": '#include "lib/a.h" // why\n  #  include "here.h"\n'
            '#include <both.h>\n#define NAME "named.h"\n#include NAME\n'
            '#if __has_include("optional.h")\n#include "optional.h"\n#endif\n'
            '#if 0\n#include "absent.h"\n#endif\n/*\n#include "b.h"\n*/\n'
            "#define LEVELS A + B + HERE + BOTH + NAMED + OPTIONAL\n" + PIXEL,
            f"{folder}/lib/a.h": '//! A comment of Doxygen.\n#include "b.h"\n#define A 1',
            f"{folder}/lib/b.h": "#define B 2\nint unused(void) { return get_global_id(0); }\n",
            f"{folder}/b.h": "#error beside the kernel, but not beside its includer\n",
            "b.h": "#error in the working folder\n",
            "here.h": "#define HERE 4\n",
            "both.h": "#define BOTH 8\n",
            f"{folder}/both.h": "#error angle brackets look in the working folder first\n",
            f"{folder}/named.h": "#define NAMED 16\n",
            f"{folder}/optional.h": "#define OPTIONAL 32\n",
        }
    )
    assert_adds(tp, 63, f"{folder}/k.cl")
    write({f"{folder}/lib/b.h": "#define B 66\n"})  # which no cache may hide
    assert_adds(tp, 127, f"{folder}/k.cl")


def test_guards_hold_in_cycles_and_branches_and_each_stage_has_its_own_copy(tp):
    every = "".join(f'#include "{n}.h"\n' for n in range(12))
    write(
        {f"k/{n}.h": guarded(f"H{n}", f"{every}int f{n}(void) {{ return 1; }}") for n in range(12)}
        | {
            "k/once.h": '#pragma once\n#include "../k/once.h"\nint once(void) { return GAIN; }\n',
            "k/twice.h": "+ 3\n",
            "k/body.h": '#ifdef NEVER\n#include "once.h"\n#include "3.h"\n#endif\n'
            '#include "once.h"\n#include "once.h"\n#include "0.h"\n'
            'constant int six = 0\n#include "twice.h"\n#include "twice.h"\n;\n'
            "#define LEVELS once() + f3() + f11() + six\n" + PIXEL,
            "k/a.cl": '#define GAIN 10\n#include "body.h"\n',
            "k/b.cl": '#define GAIN 30\n#include "body.h"\n',
        }
    )
    assert_adds(tp, 18 + 38 + 18, "k/a.cl", "k/b.cl", "k/a.cl")


def test_two_stages_share_a_guarded_header_whose_macro_declares_names(tp):
    header = guarded("H", "#define MAKE(n) int get##n(void) { return n; }\nMAKE(5)")
    write({"h.h": header, "k.cl": '#include "h.h"\n#define LEVELS get5()\n' + PIXEL})
    assert_adds(tp, 10, "k.cl", "k.cl")


def test_a_header_may_see_the_previous_frame_but_not_the_tiling(tp):
    head = '#include "h.h"\nfloat4 pixel(tp_stage s, int x, int y) { return f(s); }\n'
    write({"k/k.cl": head, "k/h.h": "float4 f(tp_stage s) { return get_global_id(0); }\n"})
    assert "get_global_id would depend on the tiling" in tp.refuses(1, *JOB, "-f", "k/k.cl")
    write({"k/h.h": "float4 f(tp_stage s) { return tp_previous(s); }\n"})
    pngs.write("in2.png", 0 * IMAGE)
    Path("in.png").rename("in1.png")
    tp("in%d.png", "out%d.png", "-f", "k/k.cl")
    assert_array_equal(pngs.read("out2.png"), IMAGE)


def test_a_cycle_and_a_missing_header_are_named(tp):
    write({"k/k.cl": '#include "a.h"\n#define LEVELS 0\n' + PIXEL})
    message = tp.refuses(1, *JOB, "-f", "k/k.cl")
    assert re.search(r"k/k\.cl:1:\d+.*'a\.h' file not found", message)
    assert "looks beside the including file" in message
    write({"k/a.h": '#include "b.h"\n', "k/b.h": '\n#include "a.h"\n'})
    assert re.search(r"k/b\.h:2:\d+.*form a cycle", tp.refuses(1, *JOB, "-f", "k/k.cl"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({f"{n}.h": f'#include "{n + 1}.h"' for n in range(66)}, "limit of 64"),
        ({f"{n}.h": f'#include "{n + 1}.h"\n' * 2 for n in range(30)}, "limit of 4096 includes"),
        (
            {f"{n}.h": "" for n in range(258)}
            | {"0.h": "".join(f'#include "{n}.h"\n' for n in range(1, 258))},
            "limit of 256 included files",
        ),
        ({"0.h": '#include "1.h"\n' * 17, "1.h": " " * (1 << 20)}, "limit of 16 MiB"),
        ({"0.h": "/* open"}, "k.cl:1: 0.h: a comment is not closed"),
        ({"0.h": "\0"}, "k.cl:1: 0.h: is not a text file"),
    ],
    ids=["depth", "lines", "files", "size", "comment", "binary"],
)
def test_includes_past_a_limit_are_refused(tp, files, message):
    write(files | {"k.cl": '#include "0.h"\n' + PIXEL})
    assert message in tp.refuses(1, *JOB, "-f", "k.cl")


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_a_program_is_told_each_included_file_once():
    write(
        {"k/k.cl": '#include "a.h"\n#include "b.h"\n' + PIXEL, "k/a.h": '#include "b.h"', "b.h": ""}
    )
    library = ctypes.CDLL(str(BUILD / "libtilepipe.so"))
    library.tp_chain_create.restype = ctypes.c_void_p
    library.tp_chain_add.restype = ctypes.c_bool
    library.tp_chain_included_file.restype = ctypes.c_char_p
    chain = ctypes.c_void_p(library.tp_chain_create(None))
    assert library.tp_chain_add(chain, b"blur", None)
    assert library.tp_chain_add(chain, b"k/k.cl", None)
    places = [(1, 0), (1, 1), (1, 2), (1, -1), (0, 0), (2, 0), (-1, 0)]
    found = [library.tp_chain_included_file(chain, *place) for place in places]
    library.tp_chain_destroy(chain)
    assert found == [b"k/a.h", b"b.h"] + [None] * 5


def quotation(number, line, word):
    return f"{number:5} | {line}\n      | {' ' * line.index(word)}^"


@COMPILERS
def test_an_error_shows_its_own_file_and_line_once(tp, env):
    in_header = "int twice(int v) { return 2 * v; } int bad(void) { return twice(oops); }"
    in_kernel = "int late(void) { return typo; }"
    write(
        {
            "fine.cl": "int twice(void) { return 2; }\n#define LEVELS 0\n" + PIXEL,
            "k/long.h": "\n" * 40,
            "k/bad.h": f'#pragma once\n#include "long.h"\n{in_header}\n',
            "k/k.cl": f'#include "bad.h"\n#if 0\n#include "long.h"\n#endif\n{in_kernel}\n'
            "#define LEVELS 0\n" + PIXEL,
        }
    )
    message = tp.refuses(1, *JOB, *stages(["fine.cl", "k/k.cl", "k/k.cl"]), env=env)
    assert "tilepipe: k/k.cl does not compile" in message
    assert len(re.findall(r"k/bad\.h:3:\d+.*'oops'", message)) == 1
    assert len(re.findall(r"k/k\.cl:5:\d+.*'typo'", message)) == 1
    assert message.count(quotation(3, in_header, "oops")) == 1
    assert message.count(quotation(5, in_kernel, "typo")) == 1
    assert "hint" not in message


SHADER_LINES = {
    "uniform float gain;": ["//! param"],
    "vec4 a(void);": ["the type is float4"],
    "void b(void) { ivec2 p; }": ["the type is int2"],
    "float4 c(float2 p) { return texture(tex, p); }": ["tp_read(s, x, y)"],
    "float d(float v) { return fract(v); }": ["x - floor(x)"],
    "float e(float v) { return mod(v, 2.0f) + lerp(v, v, v); }": ["fmod(x, y)", "mix(a, b, t)"],
    "float f(void) { return gl_FragCoord.x; }": ["pixel's x and y"],
    "float3 g(void) { return float3(1, 2, 3); }": ["(float3)(...)"],
    "float h(float v) { return abs(v); }": ["fabs(x)"],
    "#version 330": ["leave it out"],
}


@pytest.mark.parametrize(("first", "end"), [(0, 5), (5, 9), (9, 10)])
def test_a_word_of_a_shader_gets_its_opencl_form(tp, first, end):
    lines = list(SHADER_LINES)[first:end]
    write({"k.cl": "\n".join(lines) + "\n#define LEVELS 0\n" + PIXEL})
    hints = "\n".join(re.findall("^hint: .*", tp.refuses(1, *JOB, "-f", "k.cl"), re.MULTILINE))
    assert [text for line in lines for text in SHADER_LINES[line] if text not in hints] == []


def test_a_whole_shader_is_told_apart_and_a_kernels_own_names_get_no_hint(tp):
    write({"k.cl": "void main() { gl_FragColor = vec4(1.0); }\n"})
    assert "looks like a shader" in tp.refuses(1, *JOB, "-f", "k.cl")
    own = "typedef float4 vec4;\nfloat mod(float a) { vec4 out = mod(abs(1)) + oops; return 0; }\n"
    write({"k.cl": own + "#define LEVELS 0\n" + PIXEL})
    message = tp.refuses(1, *JOB, "-f", "k.cl")
    assert "oops" in message
    assert "hint" not in message


LINE = "    vec4 v = 0;"
CAUSE = "use of undeclared identifier 'vec4'"
LOGS = {
    "pocl": f"error: tp_stage_file_1:2:5: {CAUSE}\nDevice cpu failed to build the program\n",
    "intel": f"Compilation started\ntp_stage_file_1:2:5: error: {CAUSE}\n{LINE}\n    ^\n",
    "amd": f"tp_stage_file_1:2:5: error: {CAUSE}\n    2 | {LINE}\n      |     ^~~~\n"
    "opencl-c.h:90:1: note: candidate function\n   90 | int f();\n      | ^\n1 error generated.\n",
}


@pytest.mark.parametrize("driver", LOGS)
def test_each_drivers_log_gives_one_source_line_and_the_hint(tp, driver):
    write({"k.cl": f"float4 pixel(tp_stage s, int x, int y) {{\n{LINE}\n    return 0;\n}}\n"})
    message = tp.refuses(1, *JOB, "-f", "k.cl", env={"LAYER_BUILD_LOG": LOGS[driver]})
    assert f"{CAUSE}\n{quotation(2, LINE, 'vec4')}\nhint: vec4: the type is float4" in message
    assert "k.cl:2:5" in message
    assert (message.count(LINE), message.count("^")) == (1, 1)
