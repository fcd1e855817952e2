/* A hash table of the chunks or shards that are under way, by their levels and places. */
#ifndef TP_FORMATS_ZARR_WRITE_TABLE_H
#define TP_FORMATS_ZARR_WRITE_TABLE_H

#include "formats/zarr/write/image.h"

/* It is the first member of what the table holds. */
typedef struct tp_zarr_entry {
    struct tp_zarr_entry *next;
    int level;
    tp_zarr_point place;
} tp_zarr_entry;

/* Zero is an empty one. */
typedef struct tp_zarr_table {
    tp_zarr_entry *buckets[1 << 12];
} tp_zarr_table;

/* The link that leads to that entry, or else the empty one where it is to be added. */
static inline tp_zarr_entry **tp_zarr_link(tp_zarr_table *table, int level, tp_zarr_point place)
{
    uint32_t hash = (uint32_t)level;
    for (int axis = 0; axis < TP_ZARR_AXES; axis++)
        hash = (hash + (uint32_t)place.at[axis]) * 0x9e3779b1U;
    tp_zarr_entry **link = &table->buckets[(hash >> 16) % TP_COUNT(table->buckets)];
    while (*link && ((*link)->level != level || memcmp(&(*link)->place, &place, sizeof place) != 0))
        link = &(*link)->next;
    return link;
}

static inline void tp_zarr_unlink(tp_zarr_table *table, tp_zarr_entry *entry)
{
    *tp_zarr_link(table, entry->level, entry->place) = entry->next;
    entry->next = NULL;
}

#endif
