/* Hints for kernels that were written with the words of GLSL, HLSL or CUDA. */
#ifndef TP_KERNELS_TEXT_DIALECTS_H
#define TP_KERNELS_TEXT_DIALECTS_H

#include "base/text.h"

/* Appends a line that starts with "hint: " for each such word in `line`, which has an error with
 * that `message`. `code` is the whole kernel, whose own names get no hint. *given has a bit for
 * each hint so far, so that none comes twice. */
void tp_hint_at_dialects(const char *line, const char *message, const char *code, uint64_t *given,
                         tp_text *text);

#endif
