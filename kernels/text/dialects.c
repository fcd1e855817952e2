#include "kernels/text/dialects.h"

#include "kernels/text/lexer.h"

#include <stdio.h>
#include <string.h>

#define VECTORS(name) name "2 " name "3 " name "4 "

static const struct {
    const char *words; /* with a space before and after each */
    const char *advice;
    const char *vector_of; /* if set, the advice is this type with the word's last digit */
    bool is_also_ours;     /* it has valid uses, so it counts only where the compiler names it */
    bool is_call;          /* it counts only before a parenthesis */
} hints[] = {
    {" " VECTORS("vec") VECTORS("dvec") VECTORS("fixed"), .vector_of = "float"},
    {" " VECTORS("ivec") VECTORS("bvec"), .vector_of = "int"},
    {" " VECTORS("uvec"), .vector_of = "uint"},
    {" " VECTORS("float") VECTORS("make_float") VECTORS("half"), .vector_of = "float",
     .is_call = true},
    {" " VECTORS("int") VECTORS("make_int"), .vector_of = "int", .is_call = true},
    {" float int uint ", .advice = "write a cast, as in (float)x", .is_also_ours = true,
     .is_call = true},
    {" " VECTORS("mat") "float2x2 float3x3 float4x4 mul ",
     .advice = "OpenCL C has no matrices; use dot with a vector for each row"},
    {" texture texture2D textureLod tex2D tex2Dlod ",
     .advice = "read the input with tp_read(s, x, y), or tp_sample(s, (float2)(x, y)); both count "
               "in pixels",
     .is_call = true},
    {" texelFetch imageLoad ", .advice = "read the input with tp_read(s, x, y)"},
    {" sampler2D Texture2D RWTexture2D SamplerState image2D iChannel0 iChannel1 ",
     .advice = "tp_read(s, x, y) reads the input, and '//! image NAME' declares a second one"},
    {" textureSize imageSize iResolution ", .advice = "the size is s.width and s.height"},
    {" gl_FragCoord fragCoord gl_GlobalInvocationID SV_Position SV_DispatchThreadID threadIdx "
     "blockIdx ",
     .advice = "the position is pixel's x and y, in pixels from the top left"},
    {" gl_FragColor fragColor imageStore SV_Target ",
     .advice = "return the colour from pixel, as a float4"},
    {" iTime iFrame ", .advice = "the frame's number is s.frame"},
    {" uniform cbuffer ",
     .advice = "declare '//! param float NAME DEFAULT MIN MAX', and read it as s.arg.NAME"},
    {" varying attribute layout precision highp mediump lowp version __device__ ",
     .advice = "OpenCL C has no such declaration; leave it out", .is_also_ours = true},
    {" in out inout ", .advice = "leave it out, and pass a pointer for a result",
     .is_also_ours = true},
    {" discard ", .advice = "return a colour whose alpha is 0"},
    {" fract ", .advice = "OpenCL's takes a pointer too; write x - floor(x)", .is_also_ours = true},
    {" frac ", .advice = "write x - floor(x)", .is_call = true},
    {" mod ", .advice = "write fmod(x, y), or x - y * floor(x / y) if x can be negative",
     .is_call = true},
    {" lerp ", .advice = "write mix(a, b, t)", .is_call = true},
    {" saturate ", .advice = "write clamp(x, 0.0f, 1.0f)", .is_call = true},
    {" inversesqrt ", .advice = "write rsqrt(x)"},
    {" roundEven ", .advice = "write rint(x)"},
    {" abs ", .advice = "for floats, write fabs(x)", .is_also_ours = true},
    {" atan ", .advice = "with two arguments, write atan2(y, x)", .is_also_ours = true},
    {" lessThan lessThanEqual greaterThan greaterThanEqual equal notEqual ",
     .advice = "compare vectors with operators such as < and ==", .is_call = true},
    {" dFdx dFdy fwidth ddx ddy ",
     .advice = "declare '//! halo 1', and subtract neighbours that tp_read gives", .is_call = true},
    {" tp_read_z ", .advice = "declare how far it reaches, as in '//! halo_z 1'", .is_call = true,
     .is_also_ours = true},
    {" floatBitsToInt floatBitsToUint asint asuint ", .advice = "write as_int(x) or as_uint(x)"},
    {" intBitsToFloat uintBitsToFloat asfloat ", .advice = "write as_float(x)"},
};

_Static_assert(TP_COUNT(hints) <= 64, "each hint has a bit");

static int find_hint(tp_token word)
{
    char spaced[32];
    if (word.kind != TP_TOKEN_NAME || word.length > sizeof spaced - 3)
        return -1;
    snprintf(spaced, sizeof spaced, " %.*s ", (int)word.length, word.text);
    for (int i = 0; i < TP_COUNT(hints); i++) {
        if (strstr(hints[i].words, spaced))
            return i;
    }
    return -1;
}

/* True if the word follows an OpenCL type, #define or a struct's end somewhere. */
static bool is_declared(const char *code, const char *word)
{
    tp_token previous = {0};
    for (tp_token token = tp_first_token(code); token.length; token = tp_next_code(token)) {
        if (tp_token_is(token, word) && previous.length) {
            char before[24];
            snprintf(before, sizeof before, "%.*s", (int)previous.length, previous.text);
            if (strcmp(before, "define") == 0 || tp_is_type(before) ||
                (*before == '}' && tp_token_is(tp_next_code(token), ";")))
                return true;
        }
        previous = token;
    }
    return false;
}

/* Compilers quote the word, except where it starts a line that they cannot read at all. */
static bool is_blamed(const char *message, const char *word, bool starts_line)
{
    char quoted[40];
    snprintf(quoted, sizeof quoted, "'%s'", word);
    return strstr(message, quoted) || (starts_line && strstr(message, "invalid preprocessing")) ||
           (tp_is_type(word) && strstr(message, "expected expression"));
}

void tp_hint_at_dialects(const char *line, const char *message, const char *code, uint64_t *given,
                         tp_text *text)
{
    tp_token previous = {0};
    for (tp_token token = tp_first_token(line); token.length;
         previous = token, token = tp_next_code(token)) {
        int i = find_hint(token);
        if (i < 0 || *given >> i & 1 || tp_token_is(previous, "."))
            continue;
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)token.length, token.text);
        if ((hints[i].is_call && !tp_token_is(tp_next_code(token), "(")) ||
            (hints[i].is_also_ours && !is_blamed(message, word, tp_token_is(previous, "#"))) ||
            is_declared(code, word))
            continue;
        *given |= (uint64_t)1 << i;
        const char *type = hints[i].vector_of;
        char count = word[token.length - 1];
        if (type)
            tp_text_printf(text, "hint: %s: the type is %s%c, and a value is (%s%c)(...)\n", word,
                           type, count, type, count);
        else
            tp_text_printf(text, "hint: %s: %s\n", word, hints[i].advice);
    }
}
