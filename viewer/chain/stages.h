/* A chain as text: each stage as for -f, with its '\0', one after another in a tp_text. Workers
 * make their own chains from copies of it, so that each run reads the kernel files afresh. */
#ifndef TP_VIEWER_CHAIN_STAGES_H
#define TP_VIEWER_CHAIN_STAGES_H

#include "base/layout.h"
#include "base/text.h"

enum {
    VIEW_MAX_STAGES = 64, /* these are the library's limits */
    VIEW_MAX_PARAMETERS = 64
};

/* The stage after `stage`, or the first after NULL. NULL at the end. */
const char *view_next_stage(const tp_text *stages, const char *stage);

/* Replaces `to`, whose `failed` tells of a lack of memory. */
void view_copy_stages(tp_text *to, const tp_text *from);

static inline bool view_same_stages(const tp_text *a, const tp_text *b)
{
    return a->length == b->length && memcmp(tp_text_string(a), tp_text_string(b), a->length) == 0;
}

/* A stage's arguments, in the order of its parameters. */
typedef struct view_arguments {
    int count;
    tp_parameter declared[VIEW_MAX_PARAMETERS];
    const char *texts[VIEW_MAX_PARAMETERS];     /* NULL leaves one to its default */
    tp_short_text numbers[VIEW_MAX_PARAMETERS]; /* room for texts that replace the chain's */
} view_arguments;

/* The argument as it was given, or NULL if it is the default. */
const char *view_given_text(const tp_parameter *declared);

/* False for an image that is the result of a stage, and for a file that is not named. */
static inline bool view_names_file(const tp_parameter *declared)
{
    return declared->text && declared->names_file &&
           (declared->kind != TP_PARAMETER_IMAGE || *declared->text != '@');
}

void view_read_arguments(view_arguments *arguments, const tp_chain *chain, int stage);

/* Sets a number to the nearest that its parameter takes. */
void view_put_number(view_arguments *arguments, int index, double value);

/* Appends a filter's name or a kernel file's path, as a stage starts with it. */
void view_write_name(tp_text *stage, const char *name);

/* Ends a stage after its filter's name, with each argument by its own name. */
void view_write_arguments(tp_text *stages, const view_arguments *arguments);

/* Appends the stage `typed` with other arguments. A kernel file keeps the name that it was found
 * by. */
void view_write_stage(tp_text *stages, const char *typed, const view_arguments *arguments);

tp_chain *view_make_chain(const tp_text *stages, tp_error *error);

bool view_same_geometry(const tp_geometry *a, const tp_geometry *b);

/* Where a point of the output lies in the input's plane. In a margin, that is outside the input. */
void view_input_point(const tp_geometry *geometry, double x, double y, double input[2]);

/* How many pixels of the input one of the output spans, along that axis of the output. */
double view_input_step(const tp_geometry *geometry, int axis);

/* The smallest part of the input that covers a rectangle of the output. It is never empty: for a
 * rectangle in a margin, it is the nearest pixels. */
tp_rect view_input_under(const tp_geometry *geometry, tp_rect output, const tp_layout *input);

#endif
