/* A slide's label and its macro picture, which shows the whole glass. Each is an item that holds a
 * TIFF directory with its compressed pixels, so it is copied and never decoded. */
#ifndef TP_FORMATS_METADATA_PICTURES_H
#define TP_FORMATS_METADATA_PICTURES_H

#include "formats/metadata/ifd.h"
#include "formats/metadata/metadata.h"

#define TP_PICTURE_LIMIT (16 * TP_MIB) /* of the compressed pixels of each */

/* An item's `code`. */
typedef enum tp_picture_kind {
    TP_PICTURE_LABEL,
    TP_PICTURE_MACRO,
    TP_PICTURE_KINDS
} tp_picture_kind;

/* "label" or "macro". */
const char *tp_picture_word(tp_picture_kind kind);

/* The ID of its Image element in the OME-XML that we write. */
const char *tp_picture_ome_id(tp_picture_kind kind);

/* Which of them a directory's description names, or TP_PICTURE_KINDS. */
tp_picture_kind tp_picture_named(const tp_ifd *ifd);

/* Adds the picture whose directory is at `at`. If that is damaged, too large or not of 8-bit
 * samples, it fails and sets *is_unfit. */
bool tp_picture_read(tp_metadata *metadata, tp_ifd_source source, uint64_t at, tp_picture_kind kind,
                     bool *is_unfit, tp_error *error);

/* Gives an item's directory, to be freed even after a failure. In place of offsets it has the bytes
 * of all strips or tiles, one after the other. */
bool tp_picture_open(const tp_item *item, tp_ifd *ifd, tp_error *error);

/* A directory's field of offsets and that of sizes, or NULL. */
void tp_picture_lists(const tp_ifd *ifd, const tp_field **offsets, const tp_field **sizes);

#endif
