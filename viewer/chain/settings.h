/* The chain's arguments as controls, one for each declared parameter, and the way back to text. */
#ifndef TP_VIEWER_CHAIN_SETTINGS_H
#define TP_VIEWER_CHAIN_SETTINGS_H

#include "viewer/chain/stages.h"

typedef struct view_control {
    int stage;
    tp_parameter declared; /* with the value that it had when the chain was last read */
    char *text;            /* its argument now; NULL leaves it to the default */
    char *first;           /* the argument that the command line gave, or NULL */
} view_control;

typedef struct view_settings {
    const char *const *typed; /* the command line's stages */
    int stage_count;
    tp_chain *chain; /* as last read; it owns the declared strings */
    view_control *controls;
    size_t count;
    bool changed[VIEW_MAX_STAGES]; /* the stage is written from its controls, and not as typed */
} view_settings;

/* `stages` must outlive the settings. Close the settings even if this fails. */
bool view_settings_open(view_settings *settings, const char *const *stages, size_t count,
                        tp_error *error);
void view_settings_close(view_settings *settings);

/* Reads the kernel files again. An argument is kept if its parameter still exists, and is moved
 * into the new range. On failure the settings are as they were. */
bool view_settings_reload(view_settings *settings, tp_error *error);

/* Checks and sets an argument, and unsets those that it excludes. NULL stands for its default. */
bool view_settings_set(view_settings *settings, view_control *control, const char *text,
                       tp_error *error);

/* Appends the stages as text, in the form that viewer/chain/stages.h describes. */
void view_settings_write(const view_settings *settings, tp_text *stages);

/* The argument, or else the default, or else NULL. */
const char *view_control_text(const view_control *control);

/* ---- Sliders, for numbers and choices ---- */

bool view_has_slider(const view_control *control);

/* Declared ranges are often vast, so a slider spans what is useful for an image like `input`. */
typedef struct view_scale {
    double low, high;
    double power; /* of its curve, which is fine near 0; 0 for a logarithmic one */
} view_scale;

view_scale view_scale_of(const view_control *control, const tp_layout *input, bool raw);

/* A place on a slider goes from 0 at the left to 1 at the right. */
double view_slider_place(const view_control *control, view_scale scale);
tp_short_text view_slider_text(const view_control *control, view_scale scale, double place);

/* The next value up (1) or down (-1). */
tp_short_text view_slider_step(const view_control *control, view_scale scale, int direction);

/* ---- Noticing that a file of the chain was saved ---- */

typedef struct view_watch {
    uint64_t loaded, seen; /* digests of the files' identities and times */
    double due;            /* the time of the next check; infinite if the chain reads no files */
} view_watch;

/* Treats the files as loaded in their present state. */
void view_watch_reset(view_watch *watch, const view_settings *settings);

/* True once a file has changed and then stayed the same for a moment. */
bool view_watch_poll(view_watch *watch, const view_settings *settings);

#endif
