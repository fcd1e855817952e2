#include "formats/pyramid/cascade.h"

#include "base/temporary.h"

#include <stdlib.h>
#include <unistd.h>

/* A place for one piece, in memory or else in the file. */
typedef struct slot {
    struct slot *next; /* in its tile's list, or in a list of free ones */
    int quarter;       /* of its tile, by rows */
    int64_t offset;    /* in the file, or -1 */
    uint8_t pixels[];
} slot;

struct tp_cascade {
    tp_cascade_spec spec;
    size_t pixel_bytes, piece_bytes;
    size_t tile_count; /* of all levels but the first */

    tp_monitor monitor;
    slot *free_in_memory, *free_in_file;
    uint64_t memory_bytes, file_bytes;
    int file;        /* -1 until it is needed */
    slot *waiting[]; /* the pieces of each of those tiles */
};

static tp_rect level_rect(const tp_cascade_spec *spec, int level)
{
    return (tp_rect){0, 0, tp_level_side(spec->width, level), tp_level_side(spec->height, level)};
}

/* Of the levels from 1 to before `end`. */
static size_t count_tiles(const tp_cascade_spec *spec, int end)
{
    int64_t count = 0;
    for (int level = 1; level < end; level++)
        count += tp_block_count(level_rect(spec, level), spec->tile_width, spec->tile_rows);
    return (size_t)count;
}

tp_cascade *tp_cascade_create(const tp_cascade_spec *spec, tp_error *error)
{
    size_t count = count_tiles(spec, spec->levels);
    tp_cascade *cascade = tp_alloc(1, sizeof *cascade + count * sizeof(slot *), error);
    if (!cascade)
        return NULL;
    cascade->spec = *spec;
    cascade->pixel_bytes = tp_sample_bytes(spec->halver.depth) * (size_t)spec->halver.samples;
    cascade->piece_bytes =
        cascade->pixel_bytes * (size_t)(spec->tile_width / 2) * (size_t)(spec->tile_rows / 2);
    cascade->tile_count = count;
    cascade->monitor = TP_MONITOR;
    cascade->file = -1;
    return cascade;
}

static void free_slots(slot *list)
{
    for (slot *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void tp_cascade_destroy(tp_cascade *cascade)
{
    if (!cascade)
        return;
    for (size_t i = 0; i < cascade->tile_count; i++)
        free_slots(cascade->waiting[i]);
    free_slots(cascade->free_in_memory);
    free_slots(cascade->free_in_file);
    if (cascade->file >= 0)
        close(cascade->file);
    free(cascade);
}

/* A tile, and a piece on its way to or from the file. */
size_t tp_cascade_scratch_bytes(const tp_cascade *cascade)
{
    return 5 * cascade->piece_bytes;
}

/* The caller holds the lock. */
static slot *take_slot(tp_cascade *c, tp_error *error)
{
    bool has_room = c->memory_bytes + c->piece_bytes <= c->spec.memory;
    slot **list = c->free_in_memory || has_room ? &c->free_in_memory : &c->free_in_file;
    slot *taken = *list;
    if (taken) {
        *list = taken->next;
        return taken;
    }
    if (!has_room && c->file < 0 && (c->file = tp_open_temporary(error)) < 0)
        return NULL;
    if (!(taken = malloc(sizeof *taken + (has_room ? c->piece_bytes : 0)))) {
        tp_no_memory(error);
        return NULL;
    }
    taken->offset = has_room ? -1 : (int64_t)c->file_bytes;
    *(has_room ? &c->memory_bytes : &c->file_bytes) += c->piece_bytes;
    return taken;
}

static void return_slots(tp_cascade *c, slot *list)
{
    tp_lock(&c->monitor);
    for (slot *next; list; list = next) {
        slot **free_ones = list->offset < 0 ? &c->free_in_memory : &c->free_in_file;
        next = list->next;
        list->next = *free_ones;
        *free_ones = list;
    }
    tp_unlock(&c->monitor);
}

static bool fill_slot(const tp_cascade *c, slot *s, const tp_region *tile, const uint8_t *halved,
                      uint8_t *spare, tp_error *error)
{
    size_t line = c->pixel_bytes * (size_t)tp_level_side(tile->rect.width, 1);
    size_t size = line * (size_t)tp_level_side(tile->rect.height, 1);
    uint8_t *to = s->offset < 0 ? s->pixels : spare;
    if (halved)
        memcpy(to, halved, size);
    else
        tp_halve(&c->spec.halver, tile, to, line);
    return s->offset < 0 || tp_copy_temporary(c->file, (uint64_t)s->offset, to, size, true, error);
}

static bool assemble(const tp_cascade *c, slot *pieces, const tp_region *tile, uint8_t *spare,
                     tp_error *error)
{
    int width = c->spec.tile_width / 2, rows = c->spec.tile_rows / 2;
    for (slot *s = pieces; s; s = s->next) {
        tp_rect part =
            tp_overlap((tp_rect){s->quarter % 2 * width, s->quarter / 2 * rows, width, rows},
                       (tp_rect){0, 0, tile->rect.width, tile->rect.height});
        size_t line = c->pixel_bytes * (size_t)part.width;
        uint8_t *from = s->offset < 0 ? s->pixels : spare;
        if (s->offset >= 0 && !tp_copy_temporary(c->file, (uint64_t)s->offset, from,
                                                 line * (size_t)part.height, false, error))
            return false;
        for (int y = part.y; y < part.y + part.height; y++, from += line)
            memcpy(tile->pixels + tile->stride * (size_t)y + c->pixel_bytes * (size_t)part.x, from,
                   line);
    }
    return true;
}

bool tp_cascade_add(tp_cascade *c, int level, tp_region *tile, const uint8_t *halved,
                    uint8_t *scratch, tp_error *error)
{
    const tp_cascade_spec *spec = &c->spec;
    uint8_t *spare = scratch + 4 * c->piece_bytes;
    tp_lock(&c->monitor);
    slot *piece = take_slot(c, error);
    tp_unlock(&c->monitor);
    if (!piece)
        return false;
    int column = tile->rect.x / spec->tile_width, row = tile->rect.y / spec->tile_rows;
    piece->next = NULL;
    piece->quarter = row % 2 * 2 + column % 2;
    if (!fill_slot(c, piece, tile, halved, spare, error)) {
        return_slots(c, piece);
        return false;
    }

    tp_rect image = level_rect(spec, level + 1);
    int64_t index = (int64_t)(row / 2) * TP_DIV_UP(image.width, spec->tile_width) + column / 2;
    tp_rect rect = tp_block_rect(image, spec->tile_width, spec->tile_rows, index);
    int64_t missing = tp_block_count(rect, spec->tile_width / 2, spec->tile_rows / 2);
    slot **waiting = &c->waiting[count_tiles(spec, level + 1) + (size_t)index];
    tp_lock(&c->monitor);
    piece->next = *waiting;
    for (const slot *s = piece; s; s = s->next)
        missing--;
    *waiting = missing ? piece : NULL;
    tp_unlock(&c->monitor);

    *tile = (tp_region){.rect = rect,
                        .pixels = missing ? NULL : scratch,
                        .stride = c->pixel_bytes * (size_t)spec->tile_width};
    if (missing)
        return true;
    bool ok = assemble(c, piece, tile, spare, error);
    return_slots(c, piece);
    return ok;
}
