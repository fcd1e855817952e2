/* The text in a TIFF's first directory that describes the whole file: its axes, units and channels.
 * It is read once, when the file is opened, and written anew for each output file.
 *
 *   description.c   choosing the dialect, and what the dialects share
 *   imagej.c        ImageJ's lines, and its block of labels, colour tables and selections
 *   ome_read.c      OME-XML, and which directory holds which plane
 *   ome_files.c     the other files of a set
 *   ome_write.c     OME-XML for an output, from any input
 *   ome_volume.c    between OME-XML and a tp_volume
 *   volumes.c       the same for any dialect, and what a job makes of a volume
 *   shaped.c        tifffile's JSON
 *   aperio.c        the slides of Aperio's scanners
 */
#ifndef TP_FORMATS_MICROSCOPY_DESCRIPTION_H
#define TP_FORMATS_MICROSCOPY_DESCRIPTION_H

#include "base/observer.h"
#include "formats/metadata/affine.h"
#include "formats/metadata/ifd.h"
#include "formats/metadata/metadata.h"
#include "formats/metadata/volume.h"

/* A zeroed one describes nothing. */
typedef struct tp_description {
    const struct tp_dialect *dialect;
    char *text;
    tp_axes axes;   /* without ranks */
    int64_t planes; /* that it states, in all its series; 0 if it does not say */
    /* Where each directory's plane is stated: for each, that plane, or else a series of -1. */
    tp_plane *directories;
    int series_count;
    bool is_trivial;      /* it says no more than the directories do */
    bool is_only_volume;  /* it says nothing that a user would miss in a tp_volume */
    bool is_set;          /* it is to be read with other files; see formats/select/set.h */
    bool is_turned;       /* the decoder swaps the width and the height */
    double pixel_size[3]; /* along x, y and z, in micrometres; 0 if not stated */
    double interval;      /* between times, in seconds; 0 if not stated */
    void *priv;           /* the dialect's */
} tp_description;

/* The file that a description is read from. */
typedef struct tp_described_file {
    const tp_ifd *first;
    bool little_endian;
    int64_t directories;
    const char *name;
    tp_observer *observer;
    const char *path; /* NULL if it has no folder, as for a pipe */
    bool reads_set;   /* as in tp_decoder */
} tp_described_file;

/* Fails only for a lack of memory, or of a set's companion file. A text in no dialect leaves
 * `dialect` NULL, and a damaged one does so with a warning; *is_recognised tells them apart. Free
 * it even if this fails. */
bool tp_description_read(tp_description *description, const tp_described_file *file,
                         bool *is_recognised, tp_error *error);
void tp_description_free(tp_description *description);

/* The pages of an output file that come from one series of the input. */
typedef struct tp_part {
    int series;
    int64_t page, count; /* in the output */
    int64_t frame;       /* of the input, that its first page is made of; -1 if there is no one */
    /* Its pages are all the planes of a box. Otherwise they count as times, in `size` too. */
    bool has_axes;
    int start[TP_AXES]; /* in the input; -1 along an axis whose places are combined or lost */
    int size[TP_AXES];
    /* A selection lists the input's place for each along an axis, and its frame for each page.
     * Where they are NULL, those follow each other from `start` and from `frame`. */
    const int *places[TP_AXES];
    const int64_t *frames;
    int stride[TP_AXES]; /* from one of those places to the next; 0 if that varies */
    tp_change change;
    double gain; /* from the values in the input file to those in the output */
} tp_part;

static inline int tp_part_place(const tp_part *part, tp_plane_axis axis, int index)
{
    return part->places[axis] ? part->places[axis][index] : part->start[axis] + index;
}

static inline int64_t tp_part_frame(const tp_part *part, int64_t page)
{
    return part->frames ? part->frames[page] : part->frame + page;
}

/* Whether its pages are all the input's, in their order. */
bool tp_part_is_whole(const tp_part *part, const tp_description *description);

/* As a warning calls the step along z or t, where the stride varies. */
static inline const char *tp_uneven_name(tp_plane_axis axis)
{
    return axis == TP_PLANE_Z ? "the spacing of the planes" : "the interval between the times";
}

/* Whether a pixel's coordinates or the image's size change. */
bool tp_part_moves_pixels(const tp_part *part);

static inline int tp_samples_of(const tp_layout *layout)
{
    return layout->channels + layout->bands;
}

/* What a dialect writes from. */
typedef struct tp_rewrite {
    const tp_description *description;
    const tp_part *parts;
    int part_count;        /* 1, unless the dialect is OME's */
    tp_metadata *metadata; /* of the output's first page, which gets the description */
    tp_text *lost;         /* names what a user might miss */
} tp_rewrite;

typedef struct tp_dialect {
    const char *name; /* as a warning calls the description */
    bool (*recognise)(const char *text);
    /* Sets *is_damaged and fails if the text makes no sense. */
    bool (*read)(tp_description *description, const tp_described_file *file, bool *is_damaged,
                 tp_error *error);
    bool (*write)(const tp_rewrite *rewrite, tp_error *error); /* NULL if no TIFF has it */
    void (*free)(void *priv);
    /* If it says more than the description's sizes, with which `volume` comes: adds the rest. */
    bool (*describe)(const tp_description *description, int series, tp_volume *volume,
                     tp_error *error);
} tp_dialect;

/* OME's can write the description of any dialect, and a zeroed one. */
extern const tp_dialect tp_imagej_dialect, tp_ome_dialect, tp_shaped_dialect, tp_aperio_dialect;

/* For a text that is carried as it is: whether it describes dimensions, and more than a shape. */
bool tp_states_axes(const tp_item *item);

/* What OME-XML calls a plane's channel. A zeroed one says nothing. */
typedef struct tp_channel_label {
    char name[128];
    int number; /* from 1 */
} tp_channel_label;

/* `description` may be NULL, or of another dialect. */
tp_channel_label tp_ome_channel_label(const tp_description *description, tp_plane plane);

/* Whether a file of that name must have OME-XML. */
bool tp_is_ome_name(const char *path);

/* OME's name for a type of sample, or NULL if it has none. */
const char *tp_ome_type(tp_depth depth);

/* An output whose number of pages is not known ahead has a part with a count of 0. This writes the
 * count so far into the OME-XML that was made for it, without changing its length. */
void tp_ome_set_times(char *text, uint64_t times);

/* ---- For the dialects ---- */

/* Makes `text` the description of the output, and frees it. */
bool tp_rewrite_finish(const tp_rewrite *rewrite, tp_text *text, tp_error *error);

/* How many micrometres a unit of length has, or seconds a unit of time; 0 for an unknown one. */
double tp_micrometres_in(const char *name);
double tp_seconds_in(const char *name);

/* A measurement in 12 digits, which hides the rounding of a product. */
tp_short_text tp_measure_text(double value);

#endif
