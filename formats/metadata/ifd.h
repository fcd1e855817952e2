/* TIFF's directories of tagged fields, which EXIF uses too. libtiff decodes pixels; this reads and
 * writes metadata as it is, whether or not libtiff knows the tags. */
#ifndef TP_FORMATS_METADATA_IFD_H
#define TP_FORMATS_METADATA_IFD_H

#include "base/bytes.h"
#include "base/input.h"
#include "base/text.h"

#include <tiff.h>

/* The tags of GeoTIFF and GDAL, which libtiff's header does not have in every release. */
enum {
    TP_TAG_PIXEL_SCALE = 33550,
    TP_TAG_TIE_POINTS = 33922,
    TP_TAG_TRANSFORMATION = 34264,
    TP_TAG_GEO_KEYS = 34735,
    TP_TAG_GEO_DOUBLES = 34736,
    TP_TAG_GEO_TEXT = 34737,
    TP_TAG_GDAL_METADATA = 42112,
    TP_TAG_GDAL_NODATA = 42113,
    TP_TAG_RPC = 50844
};

#define TP_MAX_FIELDS 4096 /* in a directory, as libtiff has it */

/* 0 for a type that does not exist. */
size_t tp_field_type_bytes(int type);

typedef struct tp_field {
    int tag, type;
    size_t size;          /* bytes */
    uint8_t *data;        /* in the host's byte order, with a zero after it */
    uint64_t at;          /* where it was read */
    struct tp_ifd *child; /* the EXIF, GPS or interoperability directory that it points to */
} tp_field;

/* A zeroed one is empty. */
typedef struct tp_ifd {
    tp_field *fields;
    size_t count;
    uint64_t next, next_at; /* the following directory's offset, and where that was read */
    uint64_t chunks;        /* how many strips or tiles it lists  */
} tp_ifd;

/* Where directories are read from: a file, or else bytes in memory. */
typedef struct tp_ifd_source {
    const tp_input *input;
    const uint8_t *bytes;
    uint64_t size;
    bool little_endian, big; /* from the header */
    bool keeps_lists;        /* of strips and tiles, which are otherwise not read */
    bool out_of_memory;      /* so some fields are missing */
    uint64_t spent;          /* bytes of fields read */
} tp_ifd_source;

bool tp_ifd_read_header(tp_ifd_source *source, uint64_t *first, tp_error *error);

/* Reads the directory at `offset`; 0 reads the header and the first. Fields that lie outside the
 * source are left out. Free it even if this fails. */
bool tp_ifd_read(tp_ifd_source *source, uint64_t offset, tp_ifd *ifd, tp_error *error);
void tp_ifd_free(tp_ifd *ifd);

/* Accepts NULL. */
const tp_field *tp_ifd_find(const tp_ifd *ifd, int tag);

/* The first value of an integer or rational field, or `otherwise`. */
double tp_ifd_number(const tp_ifd *ifd, int tag, double otherwise);

/* Both do nothing if the tag is there already. Adding copies the data; moving takes the field's. */
bool tp_ifd_add(tp_ifd *ifd, int tag, int type, const void *data, size_t size, tp_error *error);
bool tp_ifd_move(tp_ifd *ifd, tp_field *field, tp_error *error);

/* In the host's byte order. `out` ends, and so the directory starts, at `start + out->length`. */
void tp_ifd_write_header(tp_text *out, bool big, uint64_t first);
void tp_ifd_write(tp_text *out, uint64_t start, bool big, const tp_ifd *ifd);

#endif
