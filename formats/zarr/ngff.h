/* OME-NGFF 0.4 and 0.5: what the attributes of a Zarr group say about the arrays in it. */
#ifndef TP_FORMATS_ZARR_NGFF_H
#define TP_FORMATS_ZARR_NGFF_H

#include "base/observer.h"
#include "base/text.h"
#include "formats/metadata/volume.h"
#include "formats/microscopy/description.h"

enum {
    TP_NGFF_MOST_LEVELS = 32,
    TP_NGFF_MOST_DIMENSIONS = 5
};

/* A zeroed one is that of a bare array. */
typedef struct tp_ngff {
    /* A letter of "tczyx" for each dimension of the arrays, or "" if the group does not say. */
    char dimensions[TP_NGFF_MOST_DIMENSIONS + 1];
    /* Of each level's array, from the group's folder. None is absolute or has a `..` in it, but
     * whoever opens them must still refuse links. */
    char paths[TP_NGFF_MOST_LEVELS][256];
    int level_count; /* 0 if the group is no image */
    double steps[TP_NGFF_MOST_LEVELS][TP_MEASURES], origins[TP_NGFF_MOST_LEVELS][TP_MEASURES];
    double units[TP_MEASURES]; /* of those two, in micrometres or seconds; 0 where there is none */
    bool is_collection;        /* of bioformats2raw: its images are the groups "0", "1" and so on */
    tp_volume volume; /* without axes, steps and origin, until tp_ngff_describe sets them */
} tp_ngff;

/* `text` is a group's whole zarr.json or .zattrs. What is wrong but not needed for the pixels gets
 * a warning about `name`. Free it even if this fails. */
bool tp_ngff_read(tp_ngff *ngff, const char *text, size_t size, const char *name,
                  tp_observer *observer, tp_error *error);
void tp_ngff_free(tp_ngff *ngff);

/* For the array of the level that is read, whose last two dimensions must be y and x: completes
 * `dimensions` and `volume`, and makes the container's description, whose axes are the container's.
 * `names` are the array's own for its dimensions; it or any of them may be NULL. Frames run through
 * z, then c, then t. Where `volume.samples` is over 1, so many places along c make one frame, whose
 * layout has `pixel_channels` and the rest as bands. Free the description even if this fails. */
bool tp_ngff_describe(tp_ngff *ngff, int level, int rank, const int64_t *shape,
                      const char *const *names, tp_description *description, tp_error *error);

/* The dimensions of the arrays that hold a volume, as letters of "tczyx" in that order. */
void tp_ngff_dimensions(const tp_volume *volume, char dimensions[TP_NGFF_MOST_DIMENSIONS + 1]);

/* The arrays are "0", "1" and so on, each with half the width and height of the one before. */
typedef struct tp_ngff_output {
    const tp_volume *volume;
    tp_depth depth;
    int level_count;
    bool is_nearest; /* a level has the first pixel of each four, and not their mean */
    int zarr_format; /* 2 for version 0.4, and 3 for 0.5 */
} tp_ngff_output;

/* Appends the group's whole .zattrs or zarr.json. In Zarr 3, each array must have the letters of
 * tp_ngff_dimensions as its `dimension_names`. */
bool tp_ngff_write(const tp_ngff_output *output, tp_text *text, tp_error *error);

/* ---- Between its parts ---- */

/* The attribute, beside OME's, that says which places along c are the samples of one pixel. */
#define TP_NGFF_OWN_KEY "tilepipe"
#define TP_NGFF_NO_NAME "image"

/* Gives each dimension a letter, by its name or type if that is known, and else by its place. */
bool tp_ngff_name_dimensions(int rank, const char *const *names, char *dimensions, tp_error *error);

#endif
