/* Parsing a store's JSON with Jansson, as Python writes it and within limits. */
#ifndef TP_FORMATS_ZARR_JSON_H
#define TP_FORMATS_ZARR_JSON_H

#include "base/common.h"

#include <jansson.h>

enum {
    TP_JSON_MAX_BYTES = 16 << 20,
    TP_JSON_MAX_DEPTH = 64
};

/* Gives an object, for json_decref. What Jansson cannot hold becomes a string: a bare NaN, Infinity
 * or -Infinity, and a whole number that does not fit 64 bits with a sign. */
json_t *tp_json_parse(const char *text, size_t size, tp_error *error);

/* The text of an object's member, or "" if there is no such string. `object` may be NULL. */
const char *tp_json_text(const json_t *object, const char *key);

#endif
