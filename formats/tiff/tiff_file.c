#include "formats/tiff/tiff.h"

#include <stdio.h>
#include <string.h>

/* The header is made to point at the page, so libtiff never walks through those before it. */
static tmsize_t on_read(thandle_t handle, void *data, tmsize_t size)
{
    tp_tiff_file *file = handle;
    if (!file->input)
        return 0;
    size_t got = tp_input_read_at(file->input, file->position, data, (size_t)size);
    if (file->position < 16 && !file->tiff) {
        uint8_t header[16] = {0};
        tp_input_read_at(file->input, 0, header, sizeof header);
        bool order = header[0] == 'I';
        size_t word = tp_get(header + 2, 2, order) == TIFF_VERSION_BIG ? 8 : 4;
        tp_put(header + word, (int)word, order, file->page);
        if (file->position < 2 * word)
            memcpy(data, header + file->position, TP_MIN(got, 2 * word - file->position));
    }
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

bool tp_tiff_file_open(tp_tiff_file *file, const tp_input *input, uint64_t page, tp_error *error)
{
    *file = (tp_tiff_file){.input = input, .page = page};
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
    return TIFFIsCODECConfigured((uint16_t)compression) ||
           tp_fail(error, "libtiff here cannot read TIFF compression %d", compression);
}
