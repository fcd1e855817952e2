#include "viewer/draw/canvas.h"

#include "viewer/digest.h"

#include <math.h>
#include <stdlib.h>

enum {
    TAPS_A_DRAWING = 4 << 20, /* about a hundredth of a second */
    MAX_PIECES = VIEW_MAX_RENDERS * TP_COUNT(((view_coverage *)0)->rects)
};

/* What one cell shows, from the top down. */
typedef struct plan {
    struct piece {
        view_sampler sampler;
        tp_rect part;
    } pieces[MAX_PIECES];
    int count;
    int taps; /* the most that a piece can use */
    uint64_t digest;
} plan;

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t mix_rect(uint64_t digest, tp_rect rect)
{
    digest = view_mix(digest, (uint64_t)rect.x << 32 | (uint32_t)rect.y);
    return view_mix(digest, (uint64_t)rect.width << 32 | (uint32_t)rect.height);
}

static tp_rect zoomed_extent(const view_composite *composite, double zoom)
{
    return (tp_rect){0, 0, (int)fmax(1, round(composite->geometry.width * zoom)),
                     (int)fmax(1, round(composite->geometry.height * zoom))};
}

/* The part of `within` that shows the sampler's bounds, or the box around them if they are oblique.
 */
static tp_rect zoomed_part(const view_sampler *sampler, tp_rect within)
{
    const tp_rect *bounds = &sampler->bounds;
    const tp_geometry *place = &sampler->place;
    const tp_transform steps = {.scale = {place->scale[0], place->scale[1]},
                                .skew = {place->skew[0], place->skew[1]}};
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        double at[2] = {bounds->x + corner % 2 * bounds->width - place->origin[0],
                        bounds->y + (corner >= 2) * bounds->height - place->origin[1]};
        tp_transform_point_back(&steps, at);
        left = fmin(left, round(at[0]));
        top = fmin(top, round(at[1]));
        right = fmax(right, round(at[0]));
        bottom = fmax(bottom, round(at[1]));
    }
    right = fmin(fmax(right, left + 1), within.x + within.width);
    bottom = fmin(fmax(bottom, top + 1), within.y + within.height);
    left = fmax(left, within.x);
    top = fmax(top, within.y);
    return right > left && bottom > top
               ? (tp_rect){(int)left, (int)top, (int)(right - left), (int)(bottom - top)}
               : (tp_rect){0};
}

static void plan_cell(plan *p, const view_composite *composite, const view_viewport *viewport,
                      int column, int row)
{
    double zoom = viewport->camera.zoom;
    tp_geometry place = composite->geometry;
    tp_rect cell = tp_overlap((tp_rect){column * VIEW_CELL, row * VIEW_CELL, VIEW_CELL, VIEW_CELL},
                              zoomed_extent(composite, zoom));
    p->count = 0;
    p->taps = 1;
    p->digest = view_mix(mix_rect(bits_of(zoom), cell), bits_of(viewport->tone.black));
    p->digest = view_mix(p->digest, bits_of(viewport->tone.white) + viewport->tone.linear);
    for (int i = 0; i < viewport->tone.picks.count; i++)
        p->digest = view_mix(p->digest, (uint64_t)viewport->tone.picks.samples[i]);
    for (int axis = 0; axis < 2; axis++) {
        place.scale[axis] /= zoom;
        place.skew[axis] /= zoom;
        p->digest = view_mix(p->digest, bits_of(place.origin[axis]));
        p->digest =
            view_mix(view_mix(p->digest, bits_of(place.scale[axis])), bits_of(place.skew[axis]));
    }
    for (const struct view_layer *layer = composite->layers;
         layer < composite->layers + composite->count; layer++) {
        for (int i = 0; i < layer->coverage.count; i++) {
            view_sampler sampler = {layer->buffer, layer->coverage.rects[i], place, VIEW_MAX_TAPS,
                                    viewport->tone};
            tp_rect part = zoomed_part(&sampler, cell);
            if (!part.width)
                continue;
            p->pieces[p->count++] = (struct piece){sampler, part};
            p->taps = TP_MAX(p->taps, view_taps(&sampler));
            p->digest = view_mix(p->digest, (uintptr_t)layer->buffer);
            p->digest = mix_rect(view_mix(p->digest, bits_of(layer->buffer->created_at)), part);
            p->digest =
                view_mix(p->digest, layer->coverage.loose + (uintptr_t)layer->buffer->colours);
            if (view_is_oblique(&sampler))
                p->digest = mix_rect(p->digest, sampler.bounds);
            else if (view_contains(part, cell))
                return;
        }
    }
}

static bool make_room(view_canvas *canvas, view_draw_context *draw, tp_rect room)
{
    int columns = TP_DIV_UP(room.width, VIEW_CELL) + 1,
        rows = TP_DIV_UP(room.height, VIEW_CELL) + 1;
    if (canvas->cells && columns <= canvas->columns && rows <= canvas->rows)
        return true;
    free(canvas->cells);
    canvas->columns = columns;
    canvas->rows = rows;
    canvas->cells = view_texture_size(draw, &canvas->texture, columns * VIEW_CELL, rows * VIEW_CELL)
                        ? tp_alloc((size_t)columns * (size_t)rows, sizeof *canvas->cells, NULL)
                        : NULL;
    return canvas->cells != NULL;
}

static struct view_cell *cell_at(const view_canvas *canvas, int column, int row)
{
    return &canvas->cells[row % canvas->rows * canvas->columns + column % canvas->columns];
}

static tp_rect texels_at(const view_canvas *canvas, int column, int row)
{
    return (tp_rect){column % canvas->columns * VIEW_CELL, row % canvas->rows * VIEW_CELL,
                     VIEW_CELL, VIEW_CELL};
}

static void paint_cell(view_canvas *canvas, view_draw_context *draw, plan *p, int most_taps,
                       int column, int row)
{
    uint8_t pixels[VIEW_CELL][VIEW_CELL][4] = {0};
    for (int i = p->count - 1; i >= 0; i--) {
        p->pieces[i].sampler.most_taps = most_taps;
        view_paint(&p->pieces[i].sampler, p->pieces[i].part, pixels);
    }
    view_texture_write(draw, &canvas->texture, texels_at(canvas, column, row), pixels[0][0]);
    *cell_at(canvas, column, row) = (struct view_cell){p->digest, most_taps < p->taps};
}

/* The most taps that let all the changed cells be painted in one drawing. */
static int affordable_taps(const view_canvas *canvas, const view_composite *composite,
                           const view_viewport *viewport, tp_rect cells)
{
    int64_t changed = 0;
    for (int i = 0; i < cells.width * cells.height; i++) {
        int column = cells.x + i % cells.width, row = cells.y + i / cells.width;
        plan p;
        plan_cell(&p, composite, viewport, column, row);
        changed += p.count && p.digest != cell_at(canvas, column, row)->digest;
    }
    int taps = VIEW_MAX_TAPS;
    while (taps > 1 && changed * VIEW_CELL * VIEW_CELL * taps * taps > TAPS_A_DRAWING)
        taps--;
    return taps;
}

bool view_canvas_draw(view_canvas *canvas, view_draw_context *draw, const view_composite *composite,
                      const view_viewport *viewport, tp_rect area, view_colour tint)
{
    const view_camera *camera = &viewport->camera;
    tp_rect extent = zoomed_extent(composite, camera->zoom);
    area = tp_overlap(extent,
                      (tp_rect){area.x - camera->x, area.y - camera->y, area.width, area.height});
    if (!area.width || composite->count == 0)
        return true;
    if (!make_room(canvas, draw, viewport->room))
        return false;
    tp_rect cells = {area.x / VIEW_CELL, area.y / VIEW_CELL, 0, 0};
    cells.width = TP_DIV_UP(area.x + area.width, VIEW_CELL) - cells.x;
    cells.height = TP_DIV_UP(area.y + area.height, VIEW_CELL) - cells.y;
    int taps = affordable_taps(canvas, composite, viewport, cells),
        spare = viewport->at_rest * TAPS_A_DRAWING;
    view_draw_flush(draw);
    for (int i = 0; i < cells.width * cells.height; i++) {
        int column = cells.x + i % cells.width, row = cells.y + i / cells.width;
        const struct view_cell *cell = cell_at(canvas, column, row);
        plan p;
        plan_cell(&p, composite, viewport, column, row);
        if (p.count == 0)
            continue;
        if (p.digest != cell->digest) {
            paint_cell(canvas, draw, &p, taps, column, row);
        } else if (cell->coarse && spare > 0) {
            paint_cell(canvas, draw, &p, VIEW_MAX_TAPS, column, row);
            spare -= VIEW_CELL * VIEW_CELL * p.taps * p.taps;
        }
        canvas->coarse |= cell->coarse;
        tp_rect to =
            tp_overlap(area, (tp_rect){column * VIEW_CELL, row * VIEW_CELL, VIEW_CELL, VIEW_CELL});
        tp_rect from = texels_at(canvas, column, row);
        view_blit(
            draw, &canvas->texture,
            (tp_rect){from.x + to.x % VIEW_CELL, from.y + to.y % VIEW_CELL, to.width, to.height},
            (tp_rect){camera->x + to.x, camera->y + to.y, to.width, to.height}, tint);
    }
    return true;
}

void view_canvas_free(view_canvas *canvas)
{
    free(canvas->cells);
}
