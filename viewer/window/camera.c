/* Where the picture lies in the window. */
#include "base/host.h"
#include "viewer/window/window.h"

/* At this zoom the tallest image still has fewer than 2^31 rows of screen pixels. */
static const double most_zoom = 64;

view_camera view_camera_of(const view_window *w)
{
    return (view_camera){w->zoom, (int)lround(w->x), (int)lround(w->y)};
}

/* A small image grows only by whole numbers, which keeps its pixels even. */
static double fitting_zoom(const view_window *w)
{
    const tp_geometry *size = &w->snapshot.render.geometry;
    double zoom = fmin((double)TP_MAX(w->picture.width, 1) / TP_MAX(size->width, 1),
                       (double)TP_MAX(w->picture.height, 1) / TP_MAX(size->height, 1));
    return zoom > 1 ? fmin(floor(zoom), most_zoom) : zoom;
}

void view_place_picture(view_window *w)
{
    const tp_geometry *size = &w->snapshot.render.geometry;
    tp_rect area = w->picture;
    double zoom = w->fits ? fitting_zoom(w) : w->zoom, x = w->x, y = w->y;
    double width = size->width * zoom, height = size->height * zoom;
    if (w->fits) {
        x = area.x + floor((area.width - width) / 2);
        y = area.y + floor((area.height - height) / 2);
    } else {
        double kept = fmin(view_px(w, 48), fmin(width, height));
        x = TP_CLAMP(x, area.x + kept - width, area.x + area.width - kept);
        y = TP_CLAMP(y, area.y + kept - height, area.y + area.height - kept);
    }
    if (zoom != w->zoom || x != w->x || y != w->y)
        w->moved_at = tp_now();
    w->zoom = zoom;
    w->x = x;
    w->y = y;
}

void view_pan(view_window *w, double x, double y)
{
    if (x == 0 && y == 0)
        return;
    w->fits = false;
    w->x += x;
    w->y += y;
    w->moved_at = tp_now();
}

void view_zoom_to(view_window *w, double zoom)
{
    view_place_picture(w);
    bool pointed = view_points_at(w, w->picture);
    double x = pointed ? w->pointer[0] + 0.5 : w->picture.x + w->picture.width / 2.0;
    double y = pointed ? w->pointer[1] + 0.5 : w->picture.y + w->picture.height / 2.0;
    zoom = TP_CLAMP(zoom, fmin(fitting_zoom(w), 1) / 2, most_zoom);
    if (fabs(zoom - round(zoom)) < 1e-6 * zoom)
        zoom = round(zoom);
    w->x = x - (x - w->x) * zoom / w->zoom;
    w->y = y - (y - w->y) * zoom / w->zoom;
    w->zoom = zoom;
    w->fits = false;
    w->moved_at = tp_now();
}

tp_rect view_on_screen(const view_window *w, tp_rect rect)
{
    view_camera camera = view_camera_of(w);
    int x = (int)lround(rect.x * w->zoom), y = (int)lround(rect.y * w->zoom);
    return (tp_rect){camera.x + x, camera.y + y, (int)lround((rect.x + rect.width) * w->zoom) - x,
                     (int)lround((rect.y + rect.height) * w->zoom) - y};
}

tp_rect view_visible_region(const view_window *w)
{
    const tp_geometry *size = &w->snapshot.render.geometry;
    view_camera camera = view_camera_of(w);
    double left = w->picture.x - camera.x, top = w->picture.y - camera.y;
    int x = (int)TP_CLAMP(left / w->zoom, 0, size->width);
    int y = (int)TP_CLAMP(top / w->zoom, 0, size->height);
    int right = (int)TP_CLAMP(ceil((left + w->picture.width) / w->zoom), 0, size->width);
    int bottom = (int)TP_CLAMP(ceil((top + w->picture.height) / w->zoom), 0, size->height);
    return right > x && bottom > y ? (tp_rect){x, y, right - x, bottom - y} : (tp_rect){0};
}
