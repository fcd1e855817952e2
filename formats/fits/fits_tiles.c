/* Tile compression, through CFITSIO. It sees the file as memory and never learns its name, which it
 * would take for a URL, a filter or a command of its own. */
#include "formats/fits/fits.h"

#ifdef TP_HAVE_CFITSIO

#include "base/library.h"

#include <errno.h>
#include <fitsio.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <zlib.h>

int fits_init_randoms(void); /* from fitsio2.h, which is not always installed */

#define FUNCTIONS(F)                                                                               \
    F(fits_is_reentrant)                                                                           \
    F(fits_init_cfitsio)                                                                           \
    F(fits_init_randoms)                                                                           \
    F(ffomem) F(ffmahd) F(ffpscl) F(ffgsv) F(ffclos) F(ffgerr) F(ffgcno) F(ffgdesll) F(ffgcvb)

#define SONAME TP_LIBRARY_DIGITS(CFITSIO_SONAME)

struct tp_fits_tiles {
    struct {
        FUNCTIONS(TP_LIBRARY_POINTER)
    } library;
    const tp_fits_image *image;
    fitsfile *file;
    void *mapping, *start;
    size_t mapped, size;
};

static bool check(const tp_fits_tiles *tiles, int status, tp_error *error)
{
    char cause[FLEN_ERRMSG];
    if (status == MEMORY_ALLOCATION)
        return tp_no_memory(error);
    if (status > 0)
        tiles->library.ffgerr(status, cause);
    return status <= 0 ||
           tp_fail(error, "its compressed image cannot be read (CFITSIO: %s)", cause);
}

/* Zeros follow the file, as CFITSIO reads whole blocks and the last may lack its padding. */
static bool map(tp_fits_tiles *tiles, const tp_input *input, tp_error *error)
{
    size_t end = input->start + input->size;
    void *room = mmap(NULL, end + TP_FITS_BLOCK, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room != MAP_FAILED) {
        tiles->mapping = room;
        tiles->mapped = end + TP_FITS_BLOCK;
        tiles->start = (char *)room + input->start;
        tiles->size = TP_DIV_UP(input->size, TP_FITS_BLOCK) * TP_FITS_BLOCK;
        room = mmap(room, end, PROT_READ, MAP_PRIVATE | MAP_FIXED, input->fd, 0);
    }
    return room != MAP_FAILED || tp_fail(error, "cannot map the file: %s", strerror(errno));
}

bool tp_fits_tiles_open(tp_fits_tiles **opened, const tp_fits_image *image, const tp_input *input,
                        tp_error *error)
{
    tp_fits_tiles *tiles = tp_alloc(1, sizeof *tiles, error);
    int status = 0;
    bool ok = tiles &&
              tp_library_load("libcfitsio.so." SONAME, "libcfitsio" SONAME,
                              FUNCTIONS(TP_LIBRARY_NAME), &tiles->library, error) &&
              (tiles->library.fits_is_reentrant() ||
               tp_fail(error, "CFITSIO must be built with --enable-reentrant")) &&
              map(tiles, input, error);
    if (ok) {
        tiles->image = image;
        /* The first makes the library's lock. Under that the second fills the table for dithering,
         * which other threads could see half filled if it were left to the first tile. */
        status = tiles->library.fits_init_cfitsio();
        status = status ? status : tiles->library.fits_init_randoms();
        tiles->library.ffomem(&tiles->file, "image", READONLY, &tiles->start, &tiles->size, 0, NULL,
                              &status);
        if (!status)
            tiles->library.ffmahd(tiles->file, image->unit, NULL, &status);
        if (!status)
            tiles->library.ffpscl(tiles->file, 1, 0, &status);
    }
    if (ok && check(tiles, status, error))
        *opened = tiles;
    else
        tp_fits_tiles_close(tiles);
    return *opened != NULL;
}

/* ---- Damage that CFITSIO does not survive ---- */

/* It would wait for ever for the rest of a stream that does not end. */
static bool is_whole_gzip(uint8_t *data, size_t size, tp_error *error)
{
    uint8_t plain[32 * TP_KIB];
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    int status = inflateInit2(&stream, 16 + MAX_WBITS);
    while (status == Z_OK) {
        stream.next_out = plain;
        stream.avail_out = sizeof plain;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END ||
           (status == Z_MEM_ERROR ? tp_no_memory(error) : tp_fail(error, "a tile is damaged"));
}

/* It writes as many samples as an HCOMPRESS stream states, after the two bytes of its signature. */
static bool has_tile_size(const uint8_t *data, size_t size, int64_t samples, tp_error *error)
{
    return (size > 10 &&
            (uint64_t)tp_get_be32(data + 2) * tp_get_be32(data + 6) == (uint64_t)samples) ||
           tp_fail(error, "a tile is damaged");
}

/* `samples` is 0 for a gzipped column. */
static bool check_cell(tp_fits_tiles *tiles, int column, int64_t row, int64_t samples,
                       tp_error *error)
{
    LONGLONG size = 0;
    int status = 0;
    if (tiles->library.ffgdesll(tiles->file, column, row, &size, &(LONGLONG){0}, &status) || !size)
        return check(tiles, status, error);
    if ((uint64_t)size > TP_MIN(tiles->size, INT32_MAX))
        return tp_fail(error, "a tile is damaged");
    uint8_t *data = tp_alloc((size_t)size, 1, error);
    if (data)
        tiles->library.ffgcvb(tiles->file, column, row, 1, size, 0, data, &(int){0}, &status);
    bool ok = data && check(tiles, status, error) &&
              (samples ? has_tile_size(data, (size_t)size, samples, error)
                       : is_whole_gzip(data, (size_t)size, error));
    free(data);
    return ok;
}

/* The table has a row for each tile. `low` and `high` count pixels from 1. */
static bool check_tiles(tp_fits_tiles *tiles, const long *low, const long *high, tp_error *error)
{
    const tp_fits_image *image = tiles->image;
    const int64_t *size = image->size, *side = image->tile;
    bool is_gzip = strncmp(image->method.text, "GZIP", 4) == 0, ok = true;
    bool is_hcompress = strncmp(image->method.text, "HCOMPRESS", 9) == 0;
    int packed = 0, fallback = 0; /* columns; the second has floats that could not be quantised */
    if (is_gzip || is_hcompress)
        tiles->library.ffgcno(tiles->file, CASEINSEN, "COMPRESSED_DATA", &packed, &(int){0});
    if (image->is_quantised)
        tiles->library.ffgcno(tiles->file, CASEINSEN, "GZIP_COMPRESSED_DATA", &fallback, &(int){0});
    int64_t layer = 0, across = TP_DIV_UP(size[0], side[0]), down = TP_DIV_UP(size[1], side[1]);
    for (int i = TP_FITS_MOST_AXES; i-- > 2;)
        layer = layer * TP_DIV_UP(size[i], side[i]) + (low[i] - 1) / side[i];
    for (int64_t y = (low[1] - 1) / side[1]; y <= (high[1] - 1) / side[1]; y++) {
        for (int64_t x = 0; ok && x < across; x++) {
            int64_t row = (layer * down + y) * across + x + 1;
            int64_t samples =
                TP_MIN(side[0], size[0] - x * side[0]) * TP_MIN(side[1], size[1] - y * side[1]);
            ok = (!packed || check_cell(tiles, packed, row, is_gzip ? 0 : samples, error)) &&
                 (!fallback || check_cell(tiles, fallback, row, 0, error));
        }
    }
    return ok;
}

/* ---- Reading ---- */

bool tp_fits_tiles_read(tp_fits_tiles *tiles, int64_t plane, int first_row, int rows, void *samples,
                        tp_error *error)
{
    const tp_fits_image *image = tiles->image;
    long low[TP_FITS_MOST_AXES] = {1, first_row + 1}, steps[TP_FITS_MOST_AXES] = {1, 1};
    long high[TP_FITS_MOST_AXES] = {image->size[0], first_row + rows};
    for (int i = 2; i < TP_FITS_MOST_AXES; plane /= image->size[i++]) {
        low[i] = high[i] = plane % image->size[i] + 1;
        steps[i] = 1;
    }
    if (!check_tiles(tiles, low, high, error))
        return false;
    int bitpix = image->bitpix, status = 0;
    int type = bitpix == 8     ? TBYTE
               : bitpix == 16  ? TSHORT
               : bitpix == 32  ? TINT
               : bitpix == 64  ? TLONGLONG
               : bitpix == -32 ? TFLOAT
                               : TDOUBLE;
    /* Floats that are stored as they are have their NaN, and would lose infinities to this. */
    void *blank = !image->is_quantised || bitpix > 0 ? NULL
                  : bitpix == -32                    ? (void *)&(float){NAN}
                                                     : (void *)&(double){NAN};
    tiles->library.ffgsv(tiles->file, type, low, high, steps, blank, samples, &(int){0}, &status);
    madvise(tiles->mapping, tiles->mapped, MADV_DONTNEED); /* so the file is not held in memory */
    return check(tiles, status, error);
}

void tp_fits_tiles_close(tp_fits_tiles *tiles)
{
    if (tiles && tiles->file)
        tiles->library.ffclos(tiles->file, &(int){0});
    if (tiles && tiles->mapping)
        munmap(tiles->mapping, tiles->mapped);
    free(tiles);
}

#else

bool tp_fits_tiles_open(tp_fits_tiles **opened, const tp_fits_image *image, const tp_input *input,
                        tp_error *error)
{
    (void)opened, (void)image, (void)input;
    return tp_fail(error, "tile compression needs a build with CFITSIO (libcfitsio-dev)");
}

bool tp_fits_tiles_read(tp_fits_tiles *tiles, int64_t plane, int first_row, int rows, void *samples,
                        tp_error *error)
{
    (void)plane, (void)first_row, (void)rows, (void)samples;
    return tp_fits_tiles_open(&tiles, NULL, NULL, error);
}

void tp_fits_tiles_close(tp_fits_tiles *tiles)
{
    (void)tiles;
}

#endif
