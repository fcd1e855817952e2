/* A filter: OpenCL C, and what its //! lines declare. docs/kernels.md has the lines that any file
 * may use, and docs/architecture.md those of built-in filters. */
#ifndef TP_KERNELS_FILTER_H
#define TP_KERNELS_FILTER_H

#include "kernels/statistics/tally.h"
#include "kernels/text/expression.h"
#include "kernels/text/includes.h"

enum {
    TP_MAX_PARAMS = 64, /* images included */
    TP_MAX_IMAGES = 7,  /* with the stage's own input, what a launch's arguments can name */
    TP_MAX_TERMS = 16,
    TP_MAX_LIBS = 6,
    TP_MAX_CHOICES_TEXT = 512
};

/* Facts: what is known of an image before any pixel is computed. Kernels skip work by them. */
enum {
    TP_GREY = 1,    /* R = G = B */
    TP_OPAQUE = 2,  /* alpha is 1 */
    TP_FINITE = 4,  /* no NaN or infinity */
    TP_NO_ALPHA = 8 /* it stems from a file without alpha, whatever kernels have made of it */
};

/* In a graph whose code serves any layout, a fact may hold for this image though the code cannot
 * rely on it. It then has a bit further up, and kernels look it up as they run. */
enum {
    TP_INCIDENTAL_SHIFT = 4
};

/* A mask that keeps those facts, of whichever kind they are. */
static inline unsigned tp_either_kind(unsigned facts)
{
    return facts | facts << TP_INCIDENTAL_SHIFT;
}

static inline unsigned tp_code_facts(unsigned facts)
{
    return facts & ((1U << TP_INCIDENTAL_SHIFT) - 1);
}

/* Both kinds together, as plain ones. */
static inline unsigned tp_true_facts(unsigned facts)
{
    return tp_code_facts(facts | facts >> TP_INCIDENTAL_SHIFT);
}

typedef enum tp_param_kind {
    TP_PARAM_FLOAT,
    TP_PARAM_INT,
    TP_PARAM_IMAGE,
    TP_PARAM_CHOICE,
    TP_PARAM_TEXT,
    TP_PARAM_COLOUR
} tp_param_kind;

/* How an image parameter lies against the stage's input. */
typedef enum tp_image_kind {
    TP_IMAGE_ALIKE,  /* it has the same size, and is read within the halo */
    TP_IMAGE_PLACED, /* it has any size, and the recipe says which part is read */
    TP_IMAGE_TEXTURE /* it has any size, and is read anywhere */
} tp_image_kind;

typedef struct tp_param {
    tp_param_kind kind;
    const char *name, *help;
    const char *preset; /* as a user would type it; NULL if there is none */
    bool required;
    const char *low, *high; /* of a number */
    const char *choices;    /* "a|b|c" */
    bool is_bool;           /* an int of 0 or 1, which kernels see as a bool */
    bool takes_rest;        /* of the stage's text, commas too */
    bool takes_percent;     /* "50%" is 0.5 */
    tp_image_kind image;
    int slot;     /* where its words start among a header's arguments */
    tp_axis axis; /* this and the rest are as in tp_parameter */
    bool names_file;
    double extent;
    uint64_t excludes;
} tp_param;

typedef struct tp_halo_term {
    double factor;
    int param; /* -1: the factor stands alone */
} tp_halo_term;

typedef struct tp_halo_sum {
    tp_halo_term terms[TP_MAX_TERMS];
    int count; /* 0 if the file has no such line */
} tp_halo_sum;

/* The rest of a //! line that starts with a name. */
typedef struct tp_named_text {
    const char *name, *text;
} tp_named_text;

/* In the terms of `size`, a parameter is the variable of its index, and these follow. */
enum {
    TP_SIZE_WIDTH = TP_MAX_PARAMS,
    TP_SIZE_HEIGHT,
    TP_SIZE_VARIABLES
};

typedef struct tp_filter {
    char *name; /* a built-in's, or a file's path */
    char *code; /* with the files that it includes in their places */
    tp_includes includes;
    char *words; /* the //! lines cut up; the other strings point into it */
    bool built_in;
    bool remembers;   /* it calls tp_previous */
    bool rescales;    /* its result is not in the units of the input's file */
    bool reads_bands; /* it runs once for all channels and bands */
    bool reads_pixel_size;
    bool makes_pixels; /* its `pixel` function is written for kernels/lib/pixels.cl */
    bool measures;     /* it has a summary of its input */
    bool costly;       /* worth storing, rather than computing again for each of many reads */
    bool stretches;    /* it turns values of any unit into the range from 0 to 1 */
    char *about;
    const char *example;
    tp_param params[TP_MAX_PARAMS];
    int param_count, slot_count;
    bool takes_sides; /* "640x480" stands for its width and height */
    tp_halo_sum halo, halo_z;
    bool halo_all;
    tp_named_text derived[TP_MAX_IMAGES], percentiles[TP_MAX_PERCENTILES];
    int derived_count, percentile_count;
    tp_expression size; /* empty if it keeps the input's */
    unsigned keeps;     /* the facts of its inputs that hold for its result */
    unsigned makes;     /* the facts that hold for its result anyway */
    const char *libs[TP_MAX_LIBS];
    int lib_count;
} tp_filter;

/* `name` is a built-in's or ends in ".cl"; `stage` is the id of the stage that it is for, and
 * `named_in` the kernel file that names it, or NULL. A `source` stands for the file's text. Free
 * the filter even if this fails. */
bool tp_filter_load(tp_filter *filter, const char *name, int stage, const char *named_in,
                    const char *source, tp_error *error);
void tp_filter_free(tp_filter *filter);

/* Returns the index of the parameter with that name, or -1. */
int tp_filter_find_param(const tp_filter *filter, const char *name);

/* Reads a number or a choice (as its place, from 0), and checks it. Fails as wrong usage. */
bool tp_param_parse(const tp_param *param, const char *text, double *value, tp_error *error);

/* Reads a colour as red, green, blue and alpha, from 0 to 1. Fails as wrong usage. */
bool tp_colour_parse(const tp_param *param, const char *text, float colour[4], tp_error *error);

/* Reads the rest of a `//! halo` or `//! halo_z` line, and cuts it up. NULL stands for no line. */
bool tp_read_halo(const tp_filter *filter, char *text, tp_halo_sum *sum, tp_error *error);

/* Its value for those of the parameters, rounded up. */
int tp_halo_of(const tp_filter *filter, const tp_halo_sum *sum, const double *values);

/* True if a float argument enters it. */
bool tp_halo_varies(const tp_filter *filter, const tp_halo_sum *sum);

/* Reads the //! lines of filter->code into the filter's other fields. */
bool tp_read_directives(tp_filter *filter, tp_error *error);

#endif
