#include "pipeline/paths/listing.h"

#include <stdlib.h>

void tp_listing_skip(tp_listing *listing, const bool *finished)
{
    size_t kept = 0;
    if (listing->keeps_neighbours) {
        for (size_t i = 0; i < listing->count; i++) {
            listing->skipped += finished[i] && !listing->entries[i].is_neighbour;
            listing->entries[i].is_neighbour |= finished[i];
        }
        return;
    }
    for (size_t i = 0; i < listing->count; i++) {
        if (finished[i]) {
            free(listing->entries[i].input);
            free(listing->entries[i].output);
        } else {
            listing->entries[kept++] = listing->entries[i];
        }
    }
    listing->skipped = listing->count - kept;
    listing->count = kept;
}

void tp_listing_free(tp_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->entries[i].input);
        free(listing->entries[i].output);
    }
    free(listing->entries);
    tp_pattern_free(&listing->routing.pattern);
    free(listing->routing.folder);
    free(listing->routing.store);
    free(listing->routing.inputs);
    free(listing->routing.reports);
    *listing = (tp_listing){0};
}
