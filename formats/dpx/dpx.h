/* DPX, as SMPTE ST 268 defines it: a header of fixed fields, then rows of integers.
 *
 *   dpx_rows.c    how samples lie in a row
 *   dpx_read.c, dpx_write.c
 */
#ifndef TP_FORMATS_DPX_DPX_H
#define TP_FORMATS_DPX_DPX_H

#include "formats/common/format.h"

extern const tp_format tp_dpx_format;

/* The header's item has the bytes from row to row as its code, and those of a row as its type. */

/* Where the header's fields are. Those from SIGN to ROW_PADDING describe the first element. */
enum {
    TP_DPX_IMAGE_AT = 4,
    TP_DPX_VERSION = 8,
    TP_DPX_FILE_SIZE = 16,
    TP_DPX_DITTO = 20,
    TP_DPX_SECTION_SIZES = 24,
    TP_DPX_KEY = 660,
    TP_DPX_ORIENTATION = 768,
    TP_DPX_ELEMENTS = 770,
    TP_DPX_WIDTH = 772,
    TP_DPX_HEIGHT = 776,
    TP_DPX_SIGN = 780,
    TP_DPX_LOW_CODE = 784,
    TP_DPX_HIGH_CODE = 792,
    TP_DPX_DESCRIPTOR = 800,
    TP_DPX_TRANSFER = 801,
    TP_DPX_COLORIMETRY = 802,
    TP_DPX_BITS = 803,
    TP_DPX_PACKING = 804,
    TP_DPX_ENCODING = 806,
    TP_DPX_ELEMENT_AT = 808,
    TP_DPX_ROW_PADDING = 812,
    TP_DPX_IMAGE_PADDING = 816,
    TP_DPX_SECOND_ELEMENT = 852,
    TP_DPX_OFFSET = 1408,
    TP_DPX_CENTRE = 1416,
    TP_DPX_BORDER = 1620,
    TP_DPX_ASPECT = 1628,
    TP_DPX_GENERIC_BYTES = 1664,
    TP_DPX_FILM_RATE = 1724,
    TP_DPX_TIMECODE = 1920,
    TP_DPX_TELEVISION_RATE = 1940,
    TP_DPX_HEADER_BYTES = 2048
};

#define TP_DPX_UNDEFINED UINT32_MAX

enum {
    TP_DPX_LUMA = 6, /* those below it are single channels too */
    TP_DPX_DEPTH = 8,
    TP_DPX_RGB = 50,
    TP_DPX_RGBA = 51,
    TP_DPX_ABGR = 52
};

/* A filled word has its spare bits at the low end by method A, and at the high end by method B. */
typedef enum tp_dpx_packing {
    TP_DPX_PACKED,
    TP_DPX_FILLED_A,
    TP_DPX_FILLED_B
} tp_dpx_packing;

typedef struct tp_dpx_rows {
    int bits; /* 8, 10, 12 or 16 */
    tp_dpx_packing packing;
    bool little_endian;
    bool is_grey;   /* which reverses the order of the three samples in a word */
    bool raw;       /* samples in memory are the file's counts, and are not scaled to 16 bits */
    size_t samples; /* in a row */
} tp_dpx_rows;

/* Without the padding that ends a row of 8-bit or 16-bit words on a multiple of four bytes. */
size_t tp_dpx_row_bytes(const tp_dpx_rows *rows);

/* In memory a sample is a byte if it has 8 bits, and else 16 bits. Packing undoes unpacking. */
void tp_dpx_unpack(const tp_dpx_rows *rows, const uint8_t *from, void *samples);
void tp_dpx_pack(const tp_dpx_rows *rows, const void *samples, uint8_t *to);

bool tp_dpx_open_decoder(tp_decoder *decoder, tp_error *error);
bool tp_dpx_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);

#endif
