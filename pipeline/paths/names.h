/* File names: their parts, their order, patterns with a number, and where they really lead. */
#ifndef TP_PIPELINE_PATHS_NAMES_H
#define TP_PIPELINE_PATHS_NAMES_H

#include "base/text.h"

#include <limits.h>

/* What follows the last slash. */
const char *tp_base_name(const char *path);

/* What follows the base name's last dot; the string's end if it has no extension. */
const char *tp_extension(const char *path);

/* As strcmp, but a run of digits counts as its number: "f2" comes before "f10". */
int tp_compare_names(const char *a, const char *b);

/* The length of the leading folders that exist, with their closing slash. They mean themselves,
 * whatever signs they hold. */
size_t tp_literal_length(const char *path);

/* A name with one %d, %04d or #### in it. Zero is no pattern. */
typedef struct tp_pattern {
    bool found;
    tp_text before, after; /* with %% read as % */
    int width;             /* the fewest digits */
} tp_pattern;

/* Leaves `found` false for a plain name. Free it even if this fails. */
bool tp_pattern_parse(tp_pattern *pattern, const char *path, tp_error *error);
void tp_pattern_free(tp_pattern *pattern);
void tp_pattern_fill(const tp_pattern *pattern, int number, tp_text *name);

/* Follows `path` from `place`, which is absolute and free of links, and leaves there the one
 * spelling of where it leads. Unlike realpath, it takes files and folders that do not exist yet. */
bool tp_follow_path(char place[PATH_MAX], const char *path, tp_error *error);

/* The same from the current folder. */
bool tp_find_place(char place[PATH_MAX], const char *path, tp_error *error);

#endif
