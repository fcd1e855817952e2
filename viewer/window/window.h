/* The window's own state, and the functions of its parts. All of it belongs to the main thread. */
#ifndef TP_VIEWER_WINDOW_WINDOW_H
#define TP_VIEWER_WINDOW_WINDOW_H

#include "viewer/chain/settings.h"
#include "viewer/draw/canvas.h"
#include "viewer/draw/glyph_atlas.h"
#include "viewer/preview/snapshot.h"
#include "viewer/window/glfw.h"

#include <math.h>

#define VIEW_BACKDROP 0x131519ffU
#define VIEW_SURFACE 0x1e2128ffU
#define VIEW_BORDER 0x363b47ffU
#define VIEW_TEXT 0xe8eaeeffU
#define VIEW_FAINT 0x9aa2b1ffU
#define VIEW_ACCENT 0x5aa9ffffU
#define VIEW_ERROR 0xff6b6bffU

#define VIEW_RAISED 0x2a2f3affU /* behind what is chosen */
#define VIEW_MUTED 0x596173ffU

typedef struct view_window view_window;
typedef struct view_hotspot view_hotspot;
typedef void view_handler(view_window *w, const view_hotspot *spot);

/* A part of the window that answers the pointer. Drawing makes them, so they are always where they
 * are seen, and a later one lies over an earlier one. Any handler may be NULL. */
struct view_hotspot {
    tp_rect rect;
    int index, part;     /* for its handlers */
    view_handler *press; /* for the left button */
    view_handler *drag;  /* follows the press, and each move until the button is let go */
    view_handler *release;
    view_handler *reset; /* for the right button */
    const char *help;    /* for the panel's foot; it lasts until the settings change */
};

typedef struct view_menu_entry {
    char *name, *about, *example; /* the last two may be empty */
} view_menu_entry;

/* A list to choose from, which typing narrows. Zero is a closed one. */
typedef struct view_menu {
    /* `entry` is NULL if none matches what is typed. It closes the menu, or sets `problem`. */
    void (*choose)(view_window *w, const view_menu_entry *entry);
    const char *prompt;
    tp_rect anchor; /* what it drops down from; if that is empty, it lies over the picture */
    view_menu_entry *entries;
    size_t count;
    int highlighted, top; /* among the entries that match */
    char problem[1024];
} view_menu;

struct view_window {
    const viewer_args *args; /* the command line's, or else those below */
    viewer_args dropped_args;
    char *dropped_path;
    tp_error earlier_failure; /* of a job or a save, before the last drop */
    bool has_changed;         /* the chain or the input is no longer the command line's */

    GLFWwindow *glfw;
    view_draw_context *draw;
    view_glyph_atlas *atlas;
    view_state state;
    view_snapshot snapshot;
    char title[256];
    tp_text target; /* where S would save */

    view_settings settings;
    view_history history;
    view_watch watch;
    tp_text active_stages; /* those that are not bypassed, which a save runs */
    tp_chain *active;      /* made of them, unless a kernel file has broken since */
    bool shows_look;       /* the stages that are shown have one, as tp_chain_has_look says */
    bool is_save_stale;    /* a file of the chain has changed since the last save began */
    struct {               /* what a save would make; its width is 0 if the chain does not fit */
        bool is_known;
        tp_layout input, layout;
        tp_yuv input_yuv, yuv;
    } result;

    double scale; /* screen pixels for each unit of the layout */
    tp_rect all, picture, panel, transport, lanes, status; /* those that are hidden are empty */
    tp_rect list;                                          /* of the stages, in the panel */
    tp_rect clip;                                          /* of what is being drawn */
    bool hides_panels, hides_tiles, shows_keys, stretches;
    bool has_histogram; /* the panel has room for it */
    bool dirty;         /* it needs drawing */
    bool leaving;       /* it will close once the save in progress ends */

    view_canvas canvases[2];
    double zoom, x, y;        /* as in view_camera */
    bool fits;                /* the picture follows the window's size */
    double moved_at;          /* when the camera last moved */
    tp_rect requested_region; /* the visible region, as the workers were last told it */
    int requested_step;
    view_histogram_request requested_histogram;
    double divider; /* from 0 to 1 across the picture's area; the input is on its left */
    view_picks picks;

    int pointer[2]; /* in screen pixels; far outside while it is elsewhere */
    int pressed_at[2], moved_by[2];
    view_hotspot pointed_at; /* as of the last drawing; else zero */
    view_hotspot held;       /* since the button went down on it; else zero */
    bool has_step;           /* that drag has a step in the history already */
    int stage, selected;     /* the chosen stage and control; either may be -1 */
    int scroll;              /* of the list */
    int boxed;               /* the id of the stage whose box is on the picture, or 0 */
    tp_rect box_at_press;
    bool is_warned_of_closing; /* by the last key */
    bool repeats;              /* the last key is being held down */
    bool typing;               /* the chosen control's value */
    view_menu menu;
    char typed[1024]; /* for either */
    double next_frame_at, last_frame_at;
    double play_rate; /* frames a second, smoothed */
};

/* From units of the layout to screen pixels. */
static inline int view_px(const view_window *w, double units)
{
    return (int)lround(units * w->scale);
}

static inline bool view_points_at(const view_window *w, tp_rect rect)
{
    return view_contains(rect, (tp_rect){w->pointer[0], w->pointer[1], 1, 1});
}

static inline tp_rect view_inset(tp_rect rect, int x, int y)
{
    return (tp_rect){rect.x + x, rect.y + y, rect.width - 2 * x, rect.height - 2 * y};
}

static inline bool view_is_empty(tp_rect rect)
{
    return rect.width <= 0 || rect.height <= 0;
}

/* These take a strip off one side of a rectangle, and return it. */
static inline tp_rect view_cut_top(tp_rect *rect, int height)
{
    height = TP_MIN(height, rect->height);
    *rect = (tp_rect){rect->x, rect->y + height, rect->width, rect->height - height};
    return (tp_rect){rect->x, rect->y - height, rect->width, height};
}

static inline tp_rect view_cut_bottom(tp_rect *rect, int height)
{
    height = TP_MIN(height, rect->height);
    rect->height -= height;
    return (tp_rect){rect->x, rect->y + rect->height, rect->width, height};
}

static inline tp_rect view_cut_left(tp_rect *rect, int width)
{
    width = TP_MIN(width, rect->width);
    *rect = (tp_rect){rect->x + width, rect->y, rect->width - width, rect->height};
    return (tp_rect){rect->x - width, rect->y, width, rect->height};
}

static inline tp_rect view_cut_right(tp_rect *rect, int width)
{
    width = TP_MIN(width, rect->width);
    rect->width -= width;
    return (tp_rect){rect->x + rect->width, rect->y, width, rect->height};
}

/* ---- widgets.c ---- */

/* Later drawing, and later hotspots, stay inside `rect`. */
void view_clip_to(view_window *w, tp_rect rect);

/* Returns whether it is to be drawn lit: it is held, or the pointer is on it. */
bool view_add_hotspot(view_window *w, view_hotspot spot);

/* A button that fills the hotspot. Without a `press` it is drawn disabled. */
void view_button(view_window *w, view_hotspot spot, const char *label, bool is_on);

/* A slider's track and knob, halfway down `box`. `place` is from 0 to 1, or below for no knob. */
void view_slider(view_window *w, tp_rect box, double place, view_colour colour);

/* Where the pointer is along a slider that was drawn in `box`. */
double view_place_along(const view_window *w, tp_rect box);

void view_switch(view_window *w, tp_rect box, bool is_on);
void view_field(view_window *w, tp_rect box, const char *text, view_colour colour, bool has_cursor);

/* A field that opens a menu. */
void view_drop_down(view_window *w, view_hotspot spot, const char *text, view_colour colour);

/* Copies text without the Markdown that the reference page is made with. */
void view_plain_text(char *to, size_t room, const char *text);

/* ---- loop.c ---- */

void view_draw_window(view_window *w);

/* The first run has failed before any picture, for a reason that no saved file can mend. */
bool view_has_failed_for_good(const view_window *w);

/* Returns when the window is closed, or has failed for good. */
void view_loop(view_window *w);

/* ---- camera.c ---- */

view_camera view_camera_of(const view_window *w);

/* Keeps the picture fitted, or else keeps a part of it in the window. */
void view_place_picture(view_window *w);
void view_pan(view_window *w, double x, double y);

/* Zooms around the pointer if it is over the picture, else around the middle. */
void view_zoom_to(view_window *w, double zoom);

/* Where a rectangle of the output lies on the screen, and which part of the output is visible. */
tp_rect view_on_screen(const view_window *w, tp_rect rect);
tp_rect view_visible_region(const view_window *w);

/* ---- picture.c, tiles.c ---- */

void view_draw_picture(view_window *w);
void view_draw_tiles(view_window *w);

/* How the samples of VIEW_BEFORE or VIEW_AFTER are shown. */
view_tone view_tone_of(const view_window *w, int side);

/* Drags the picture. */
void view_drag_picture(view_window *w, const view_hotspot *spot);

/* `stage` counts from 1, and matters for the compute lane. */
view_colour view_lane_colour(const view_window *w, tp_lane lane, int stage);

/* ---- crop_box.c ---- */

void view_draw_box(view_window *w);

/* Shows the stage's input with its box on it, or with -1 goes back to the result. */
void view_show_box(view_window *w, int stage);

/* ---- panel.c, stage_list.c, controls.c, histogram.c ---- */

void view_draw_panel(view_window *w);
void view_draw_stage_list(view_window *w);

/* Chooses a stage, and one of its controls or -1, and scrolls there. */
void view_select(view_window *w, int stage, int control);

/* Goes to the next control down (1) or up (-1), or to a stage that has none. */
void view_select_next(view_window *w, int direction);

void view_draw_control(view_window *w, int control, tp_rect row);

/* These act on the chosen control. The second starts typing, opens a choice or flips a switch. */
void view_nudge(view_window *w, int direction);
void view_activate(view_window *w);
void view_reset_control(view_window *w);

void view_draw_histogram(view_window *w, tp_rect area);

/* After a drawing: tells the measurer what the histogram is to show, if there is one. */
void view_ask_for_histogram(view_window *w);

/* ---- menu.c, stage_menu.c, channels.c ---- */

/* Opens it empty. */
void view_open_menu(view_window *w, const char *prompt, tp_rect anchor,
                    void (*choose)(view_window *w, const view_menu_entry *entry));

/* An entry is left out if its name is there already, or for lack of memory. */
void view_add_entry(view_window *w, const char *name, const char *about, const char *example);
void view_close_menu(view_window *w);
void view_draw_menu(view_window *w);

/* Moves the highlight by so many entries. */
void view_move_in_menu(view_window *w, int entries);
void view_choose_in_menu(view_window *w);

/* Call it when the typed text has changed. */
void view_narrow_menu(view_window *w);

void view_open_stage_menu(view_window *w);

/* The choice of the samples that are shown. It draws nothing for a result that has only one. */
void view_draw_sample_choice(view_window *w, tp_rect box);

/* A channel plane's name or number, for `plane` from 0. */
const char *view_plane_name(const view_window *w, int plane, tp_short_text *room);

/* The choice among a hyperstack's channels. False, with nothing drawn, if they do not fit. */
bool view_draw_channel_buttons(view_window *w, tp_rect row);

/* Shows the next channel: of a hyperstack's planes, or else of a pixel's samples. */
void view_next_channel(view_window *w);

/* ---- footer.c, transport.c ---- */

void view_draw_lanes(view_window *w);
void view_draw_status(view_window *w);

/* In units of the layout. */
int view_transport_height(const view_window *w);
void view_draw_transport(view_window *w);

/* Steps along the axis that plays. */
void view_step(view_window *w, int frames);

/* Where the requested frame lies along an axis of a hyperstack, from 0, and the way to another. */
int view_place_on_axis(const view_window *w, view_axis axis);
void view_go_along_axis(view_window *w, view_axis axis, int64_t place);
void view_toggle_playing(view_window *w);

/* Asks for the next frame if it is due. Returns when to be called again. */
double view_keep_playing(view_window *w);

/* ---- overlays.c ---- */

/* Draws text on a rounded background, whose `align` edge is at x. */
void view_badge(view_window *w, int x, int y, view_align align, view_style style,
                view_colour background, view_colour colour, const char *text);
void view_draw_overlays(view_window *w);

/* The time at which the notice disappears. */
double view_notice_end(const view_window *w);

/* ---- pointer.c, keys.c ---- */

void view_listen_to_pointer(view_window *w);
void view_listen_to_keys(view_window *w);

/* ---- editing.c: each change is one step of the history, or leaves a notice of why not ---- */

/* Asks the workers for a picture with the present settings, if it would be another. */
void view_request_settings(view_window *w);
void view_reload(view_window *w);

/* False, with a notice, while the command line's job is running. */
bool view_may_edit(view_window *w);

/* Follows a change of the settings that has succeeded. */
void view_commit(view_window *w);

/* Sets the chosen control's argument. NULL stands for its default. */
void view_edit_argument(view_window *w, const char *text);

/* Adds it after the chosen stage, or at the end. It leaves a failure to its caller. */
bool view_edit_add(view_window *w, const char *stage, tp_error *error);

/* These do nothing for a stage or a place that is not there. */
void view_edit_remove(view_window *w, int stage);
void view_edit_move(view_window *w, int stage, int place);
void view_edit_bypass(view_window *w, int stage);
void view_edit_look(view_window *w, int stage);

/* Undoes (-1) or redoes (1). */
void view_travel(view_window *w, int direction);

/* The input with the size that it has when it reaches that stage. */
tp_layout view_input_of_stage(const view_window *w, int stage);

/* ---- files.c ---- */

/* Reads the headers of the arguments' input, and asks for its first picture. */
bool view_open_input(view_window *w, tp_error *error);

/* Opens a file or a folder with the same chain, or adds a kernel file to that. */
void view_take_dropped(view_window *w, const char *path);

void view_find_target(view_window *w);
void view_save(view_window *w);
void view_leave(view_window *w);

/* Appends the command for these settings. */
void view_write_present_command(view_window *w, tp_text *command);
void view_copy_command(view_window *w);

/* Whether every file that was asked for is there. Call it once the workers have stopped. */
bool view_check_files(const view_window *w, tp_error *error);

#endif
