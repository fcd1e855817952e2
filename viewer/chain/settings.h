/* The chain as the library has read it, with a control for each declared parameter.
 *
 * A change makes a new document and has the library read that, so the library alone judges what is
 * valid. If it refuses, the settings stay as they were. Otherwise all their pointers are new. */
#ifndef TP_VIEWER_CHAIN_SETTINGS_H
#define TP_VIEWER_CHAIN_SETTINGS_H

#include "pipeline/preview.h"
#include "viewer/chain/document.h"

typedef struct view_control {
    int stage, index; /* among that stage's parameters */
    tp_parameter declared;
    tp_parameter_traits traits;
    const char *first; /* the argument that its stage came with, or NULL */
} view_control;

typedef struct view_settings {
    view_document document;
    tp_chain *chain; /* of all its stages; it owns the declared strings */
    view_control *controls;
    size_t count;

    int last_id;
    struct view_first_argument {
        int id;
        char *name, *text;
    } * firsts; /* of every stage that there has been, since an undo may bring it back */
    size_t first_count;
} view_settings;

/* Close the settings even if this fails. */
bool view_settings_open(view_settings *settings, const char *const *stages, size_t count,
                        tp_error *error);
void view_settings_close(view_settings *settings);

/* Makes a copy of the document the present one. */
bool view_settings_adopt(view_settings *settings, const view_document *document, tp_error *error);

/* Reads the kernel files again. An argument is kept if its parameter still exists, and is moved
 * into the new range. */
bool view_settings_reload(view_settings *settings, tp_error *error);

/* ---- Changes. An argument such as @2 follows the stage that it means. ---- */

/* Appends those of the first `end` stages that are not bypassed. */
void view_settings_write(const view_settings *settings, int end, tp_text *stages);

bool view_set_arguments(view_settings *settings, int stage, const view_arguments *arguments,
                        tp_error *error);

/* Sets one, and unsets those that it excludes. NULL stands for its default. */
bool view_set_argument(view_settings *settings, const view_control *control, const char *text,
                       tp_error *error);

bool view_insert_stage(view_settings *settings, int place, const char *text, tp_error *error);
bool view_remove_stage(view_settings *settings, int stage, tp_error *error);
bool view_move_stage(view_settings *settings, int stage, int place, tp_error *error);

/* True if the stage's arguments are the position and then the size of a rectangle in its input. */
bool view_has_box(const view_settings *settings, int stage);

/* Sets those, counted from the top left corner. */
bool view_set_box(view_settings *settings, int stage, tp_rect box, tp_error *error);

/* ---- Sliders. Keys step through a choice or a switch as through a slider. ---- */

typedef enum view_widget {
    VIEW_SLIDER,
    VIEW_SWITCH,
    VIEW_CHOICE,
    VIEW_COLOUR,
    VIEW_FIELD
} view_widget;

view_widget view_widget_of(const view_control *control);

/* The choice at `place`, or an empty text past the last. */
tp_short_text view_choice_at(const char *choices, int place);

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
