#include "formats/tiff/tiff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Changes a number in the `size` bytes that were just read, as far as it lies among them. */
static void replace(const tp_tiff_file *file, uint8_t *data, size_t size, uint64_t at, int bytes,
                    uint64_t value)
{
    uint8_t number[8];
    tp_put(number, bytes, file->source.little_endian, value);
    for (uint64_t i = 0; i < (uint64_t)bytes; i++) {
        if (at + i >= file->position && at + i - file->position < size)
            data[at + i - file->position] = number[i];
    }
}

/* The header is made to point at the page, so libtiff never walks through those before it. */
static tmsize_t on_read(thandle_t handle, void *data, tmsize_t size)
{
    tp_tiff_file *file = handle;
    if (!file->input)
        return 0;
    size_t got = tp_input_read_at(file->input, file->position, data, (size_t)size);
    int word = file->source.big ? 8 : 4;
    if (!file->tiff)
        replace(file, data, got, (uint64_t)word, word, file->page);
    for (int axis = 0; axis < 2 && !file->tiff && file->lists; axis++)
        replace(file, data, got, file->side_fields[axis].at, file->side_fields[axis].bytes, 1);
    file->position += got;
    return (tmsize_t)got;
}

static tmsize_t on_write(thandle_t handle, void *data, tmsize_t size)
{
    tp_tiff_file *file = handle;
    if (file->sink)
        tp_text_append(file->sink, data, (size_t)size);
    file->position += (uint64_t)size;
    return size;
}

static toff_t on_size(thandle_t handle)
{
    const tp_tiff_file *file = handle;
    return file->input ? file->input->size : file->position;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    tp_tiff_file *file = handle;
    toff_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->position : on_size(handle);
    return file->position = base + offset;
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* Some codecs only warn of damaged data, and fill in the rest. Other warnings are about tags. */
static void keep_message(tp_tiff_file *file, bool warning, const char *format, va_list args)
{
    static const char *const damage[] = {"orrupt JPEG", "remature", "length mismatch", "Discarding",
                                         "Terminating"};
    static const char *const no_memory[] = {"out of memory", "failed to allocate", "no space"};
    char text[sizeof file->message];
    vsnprintf(text, sizeof text, format, args);
    text[strcspn(text, "\n")] = '\0';
    char *got = strstr(text, "Improper JPEG strip/tile size") ? strstr(text, "got ") : NULL;
    if (got) {
        file->short_jpeg[0] = strtoul(got + strlen("got "), &got, 10);
        file->short_jpeg[1] = strtoul(got + (*got == 'x'), NULL, 10);
    }
    for (int i = 0; i < TP_COUNT(damage); i++)
        warning &= !strstr(text, damage[i]);
    for (int i = 0; i < TP_COUNT(no_memory); i++)
        file->out_of_memory |= strcasestr(text, no_memory[i]) != NULL;
    if (!warning && !*file->message)
        memcpy(file->message, text, sizeof text);
}

/* "O": the lists of strips and tiles are read as they are needed. "m": no mapping. */
#define OPEN_ARGUMENTS(file)                                                                       \
    "TIFF", (file)->input ? "rOm" : "w", file, on_read, on_write, on_seek, on_close, on_size,      \
        NULL, NULL

#if TIFFLIB_VERSION >= 20221213 /* 4.5 */

static int on_error(TIFF *tiff, void *file, const char *module, const char *format, va_list args)
{
    (void)tiff, (void)module;
    keep_message(file, false, format, args);
    return 1;
}

static int on_warning(TIFF *tiff, void *file, const char *module, const char *format, va_list args)
{
    (void)tiff, (void)module;
    keep_message(file, true, format, args);
    return 1;
}

static TIFF *open_handle(tp_tiff_file *file)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    TIFF *tiff = TIFFClientOpenExt(OPEN_ARGUMENTS(file), options);
    TIFFOpenOptionsFree(options);
    return tiff;
}

#else /* Older releases have one pair of handlers for the whole process, which this takes over. */

static void on_error(thandle_t file, const char *module, const char *format, va_list args)
{
    (void)module;
    if (file)
        keep_message(file, false, format, args);
}

static void on_warning(thandle_t file, const char *module, const char *format, va_list args)
{
    (void)module;
    if (file)
        keep_message(file, true, format, args);
}

static TIFF *open_handle(tp_tiff_file *file)
{
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    TIFFSetWarningHandlerExt(on_warning);
    return TIFFClientOpen(OPEN_ARGUMENTS(file));
}

#endif

TIFF *tp_tiff_file_create(tp_tiff_file *file)
{
    *file = (tp_tiff_file){0};
    return file->tiff = open_handle(file);
}

int tp_tiff_field(TIFF *tiff, uint32_t tag, int otherwise)
{
    uint16_t value;
    return TIFFGetFieldDefaulted(tiff, tag, &value) ? value : otherwise;
}

static bool measure(tp_tiff_file *file, tp_error *error)
{
    uint32_t stated[2] = {0};
    for (uint32_t axis = 0; axis < 2; axis++)
        TIFFGetField(file->tiff, TIFFTAG_IMAGEWIDTH + axis, &stated[axis]);
    if (!file->lists) {
        memcpy(file->sides, stated, sizeof stated);
        return true;
    }
    for (uint32_t axis = 0; axis < 2; axis++) {
        uint32_t *side = &file->tile_sides[axis];
        if (!TIFFGetField(file->tiff, TIFFTAG_TILEWIDTH + axis, side) || !*side ||
            stated[axis] != 1 || !file->sides[axis])
            return tp_fail(error, "damaged TIFF: the sides of its image or its tiles are wrong");
        file->tiles[axis] = (uint32_t)TP_DIV_UP((uint64_t)file->sides[axis], *side);
    }
    return (double)file->tiles[0] * file->tiles[1] * TIFFNumberOfTiles(file->tiff) <= INT32_MAX ||
           tp_fail(error, "damaged TIFF: it states more than %d tiles", INT32_MAX);
}

static bool open_page(tp_tiff_file *file, tp_error *error)
{
    const tp_tiff_outline outline = tp_tiff_outline_of(&file->source, file->page);
    if (!tp_tiff_lists_open(file, &outline, error))
        return false;
    file->tiff = open_handle(file);
    if (!file->tiff)
        return tp_fail(error, "damaged TIFF: %s",
                       *file->message ? file->message : "it cannot be opened");
    if (file->out_of_memory)
        return tp_no_memory(error);
    *file->message = '\0'; /* about a tag that it can do without */
    int compression = tp_tiff_field(file->tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (compression == COMPRESSION_JPEG &&
        tp_tiff_field(file->tiff, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR)
        TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (!TIFFIsCODECConfigured((uint16_t)compression) && !tp_tiff_is_j2k(compression))
        return tp_fail(error, "libtiff here cannot read TIFF compression %d", compression);
    return measure(file, error);
}

bool tp_tiff_file_open(tp_tiff_file *file, const tp_input *input, uint64_t page, tp_error *error)
{
    *file = (tp_tiff_file){.input = input, .source = tp_tiff_source(input), .page = page};
    if (open_page(file, error))
        return true;
    tp_tiff_file_close(file);
    return false;
}

void tp_tiff_file_close(tp_tiff_file *file)
{
    if (!file->input)
        return;
    if (file->tiff)
        TIFFClose(file->tiff);
    free(file->lists);
    free(file->packed);
    *file = (tp_tiff_file){0};
}
