/* The window's own state, and the functions of its parts. All of it belongs to the main thread. */
#ifndef TP_VIEWER_WINDOW_WINDOW_H
#define TP_VIEWER_WINDOW_WINDOW_H

#include "viewer/chain/settings.h"
#include "viewer/draw/canvas.h"
#include "viewer/draw/glyph_atlas.h"
#include "viewer/preview/snapshot.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <math.h>

#define VIEW_BACKDROP 0x131519ffU
#define VIEW_SURFACE 0x1e2128ffU
#define VIEW_BORDER 0x363b47ffU
#define VIEW_TEXT 0xe8eaeeffU
#define VIEW_FAINT 0x9aa2b1ffU
#define VIEW_ACCENT 0x5aa9ffffU
#define VIEW_ERROR 0xff6b6bffU

typedef enum view_drag {
    VIEW_NO_DRAG,
    VIEW_PAN,
    VIEW_DIVIDER,
    VIEW_SLIDER,
    VIEW_SEEK
} view_drag;

typedef struct view_window {
    const viewer_args *args;
    GLFWwindow *glfw;
    view_draw_context *draw;
    view_glyph_atlas *atlas;
    view_state state;
    view_snapshot snapshot;
    view_settings settings;
    view_watch watch;
    char title[256];
    tp_text target; /* where S would save */

    double scale; /* screen pixels for each unit of the layout */
    tp_rect all, picture, panel, transport, lanes, status; /* those that are hidden are empty */
    bool hides_panels, hides_tiles, shows_keys, stretches;
    bool dirty;   /* it needs drawing */
    bool leaving; /* it will close once the save in progress ends */

    view_canvas canvases[2];
    double zoom, x, y;        /* as in view_camera */
    bool fits;                /* the picture follows the window's size */
    double moved_at;          /* when the camera last moved */
    tp_rect requested_region; /* the visible region, as the workers were last told it */
    int requested_step;
    double divider; /* from 0 to 1 across the picture's area; the input is on its left */

    int pointer[2]; /* in screen pixels; far outside while it is elsewhere */
    view_drag drag;
    int selected; /* a control, or -1 */
    int scroll;   /* of the panel */
    bool repeats; /* the last key is being held down */
    bool typing;
    char typed[512];
    double next_frame_at, last_frame_at;
    double play_rate; /* frames a second, smoothed */
} view_window;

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
int view_divider_x(const view_window *w);
bool view_points_at_divider(const view_window *w);
void view_draw_tiles(view_window *w);

/* `stage` counts from 1, and matters for the compute lane. */
view_colour view_lane_colour(const view_window *w, tp_lane lane, int stage);

/* ---- panel.c ---- */

void view_draw_panel(view_window *w);

/* The control under the pointer, or -1. `on_value`: the pointer is on its text, not its slider. */
int view_control_pointed_at(const view_window *w, bool *on_value);

/* The pointer's place along the selected slider. */
double view_place_pointed_at(const view_window *w);
view_scale view_scale_for(const view_window *w, const view_control *control);
void view_scroll_panel(view_window *w, int pixels);
void view_select(view_window *w, int control);

/* ---- footer.c, transport.c ---- */

void view_draw_lanes(view_window *w);
void view_draw_status(view_window *w);
void view_draw_transport(view_window *w);
void view_press_transport(view_window *w);
void view_seek_to_pointer(view_window *w);
void view_step(view_window *w, int frames);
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

/* ---- input.c, actions.c ---- */

void view_listen(view_window *w);

/* Asks the workers for a picture with the present settings. */
void view_request_settings(view_window *w);

/* Sets the selected control's argument. NULL stands for its default. */
void view_set_argument(view_window *w, const char *text);
void view_reload(view_window *w);
void view_find_target(view_window *w);
void view_save(view_window *w);
void view_leave(view_window *w);

#endif
