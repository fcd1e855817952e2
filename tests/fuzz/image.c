/* Every reader, and the way of its metadata into the formats that hold some. */
#include "formats/format.h"
#include "fuzz.h"

static void write_header(const tp_reader *reader, const char *format)
{
    tp_drafts drafts = {.monitor = TP_MONITOR};
    tp_writer writer = {
        .format = tp_format_for_output(format, "", NULL, NULL),
        .output = tp_output_open("fuzzed", &drafts, NULL),
        .layout = {1, 1, 3, TP_DEPTH_U8, 0},
        .band_rows = 1,
    };
    tp_change change = {reader->layout, writer.layout, {1, 2}, {0.5, 3}, false, false};
    tp_metadata metadata;
    tp_text lost = {0};
    if (tp_metadata_copy(&metadata, &reader->metadata, NULL) && writer.output) {
        tp_metadata_adapt(&metadata, &change, &lost);
        if (tp_writer_open(&writer, &metadata, NULL))
            tp_writer_finish(&writer, &(tp_metadata){0}, NULL);
    }
    tp_text_free(&lost);
    tp_metadata_free(&metadata);
    tp_writer_close(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tp_options options = {0};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    tp_reader reader = {.name = "",
                        .observer = &observer,
                        .threads = 1,
                        .band_bytes = 4 * TP_KIB,
                        .whole_limit = TP_MIB,
                        .raw = size % 2};
    tp_error error;
    if (tp_reader_open(&reader, as_file(data, size), &error)) {
        uint8_t *pixels = tp_reader_alloc_whole(&reader, "fuzzed", &error);
        if (pixels)
            tp_reader_read_whole(&reader, pixels, &error);
        free(pixels);
        if (reader.metadata.count)
            write_header(&reader, (const char *[]){"png", "jpeg", "tiff"}[size % 3]);
    }
    tp_reader_close(&reader);
    return 0;
}
