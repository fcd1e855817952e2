/* Images that follow each other in a file, or in the temporary copy of a pipe. */
#include "formats/common/container.h"
#include "formats/common/series.h"

enum {
    MOST_IMAGES = 1 << 24,
    MOST_SEARCHED = 256 * 1024 * 1024, /* bytes, for a second image */
    LONGEST_MARK = 32
};

bool tp_series_count(tp_container *container, tp_recogniser *recognise,
                     uint64_t (*find_end)(tp_input *input), tp_error *error)
{
    tp_input *input = container->state->input;
    tp_series *series = container->state->series = tp_alloc(1, sizeof *series, error);
    if (!series || !tp_input_make_seekable(input, error))
        return false;
    size_t count = 0;
    for (bool more = true; more;) {
        if (count == MOST_IMAGES)
            return tp_fail(error, "it is over the limit of %d images", MOST_IMAGES);
        uint64_t *starts = tp_grow(series->starts, count, sizeof *starts, error);
        if (!starts)
            return false;
        series->starts = starts;
        starts[count++] = input->start + input->taken;
        uint64_t end = find_end(input);
        if (end >= input->size)
            break;
        tp_input_seek(input, end);
        more = tp_series_find_image(container, recognise);
    }
    series->end = input->start + input->size;
    container->frames = (int64_t)count;
    container->is_series = true;
    container->serial = count > 1;
    return true;
}

void tp_series_select(tp_container *container)
{
    const tp_series *series = container->state->series;
    tp_input *input = container->state->input;
    int64_t index = container->state->position;
    input->start = series->starts[index];
    input->size =
        (index + 1 < container->frames ? series->starts[index + 1] : series->end) - input->start;
    tp_input_seek(input, 0);
    tp_input_peek(input, 1);
}

void tp_series_warn_of_rest(const tp_decoder *decoder, uint64_t end)
{
    static const uint8_t padding[4 * TP_KIB];
    uint8_t rest[sizeof padding];
    uint64_t size = decoder->input->size - TP_MIN(end, decoder->input->size);
    if (size > sizeof rest ||
        memcmp(rest, padding, tp_input_read_at(decoder->input, end, rest, size)) != 0)
        tp_warn(decoder->observer, "%s: the data after its image is dropped", decoder->name);
}

static bool recognise_bmp(const uint8_t *start, size_t size)
{
    return tp_starts_with(start, size, "BM");
}

/* The size in a BMP's header is often wrong, so it counts only if another BMP starts there. */
static uint64_t find_bmp_end(tp_input *input)
{
    const uint64_t least = 26; /* the two headers */
    uint8_t head[6] = {0};
    tp_input_read_at(input, input->taken, head, sizeof head);
    uint64_t size = tp_get(head + 2, 4, true), end = input->taken + size;
    size_t got = tp_input_read_at(input, end, head, sizeof head);
    return size >= least && recognise_bmp(head, got) && input->size - end >= least ? end
                                                                                   : input->size;
}

/* Whether a TIFF starts at `offset` whose first directory begins as that of the first TIFF does.
 * Its four bytes of signature alone would be found among the samples. */
static bool is_like_first_tiff(const tp_input *input, uint64_t offset)
{
    uint8_t directories[2][6] = {{0}, {1}}; /* a count, and the first tag and its type */
    for (int i = 0; i < 2; i++) {
        uint8_t head[16] = {0};
        uint64_t start = i ? offset : 0;
        tp_input_read_at(input, start, head, sizeof head);
        bool little = *head == 'I', big = tp_get(head + 2, 2, little) == 43;
        uint64_t first = big ? tp_get(head + 8, 8, little) : tp_get(head + 4, 4, little);
        if (first < input->size)
            tp_input_read_at(input, start + first, directories[i], sizeof *directories);
    }
    return memcmp(directories[0], directories[1], sizeof *directories) == 0;
}

/* Whether the mark lies anywhere but at the input's start or at its very end. */
static bool has_inside(const tp_input *input, const void *mark, size_t size,
                       bool (*confirm)(const tp_input *, uint64_t))
{
    const int most_tries = 1024;
    uint8_t block[64 * TP_KIB];
    int tries = 0;
    for (uint64_t at = 1; at < TP_MIN(input->size, MOST_SEARCHED) && !input->stopped;
         at += sizeof block - LONGEST_MARK) {
        const uint8_t *end = block + tp_input_read_at(input, at, block, sizeof block);
        for (const uint8_t *found = block;
             (found = memmem(found, (size_t)(end - found), mark, size)); found++) {
            uint64_t offset = at + (uint64_t)(found - block);
            if (offset + size < input->size && (!confirm || confirm(input, offset)))
                return true;
            if (++tries == most_tries)
                return false;
        }
    }
    return false;
}

static bool has_second_tiff(const tp_input *input)
{
    uint8_t signature[4];
    return tp_input_read_at(input, 0, signature, sizeof signature) == sizeof signature &&
           has_inside(input, signature, sizeof signature, is_like_first_tiff);
}

/* These formats do not state their size, but show where one file ends or the next begins. */
static const struct {
    const char *format, *mark;
    size_t size;
} joints[] = {
    {"tiff", NULL, 0},
    {"gif", "\0;GIF8", 6},
};

bool tp_series_search_pipe(tp_container *container, tp_error *error)
{
    tp_input *input = container->state->input;
    const tp_decoder *settings = &container->state->settings;
    const char *name = container->format->name;
    if (S_ISREG(container->status.st_mode))
        return true;
    if (strcmp(name, "bmp") == 0)
        return tp_series_count(container, recognise_bmp, find_bmp_end, error);
    for (int i = 0; i < TP_COUNT(joints); i++) {
        if (strcmp(name, joints[i].format) != 0)
            continue;
        if (!tp_input_make_seekable(input, error))
            return false;
        if (joints[i].mark ? has_inside(input, joints[i].mark, joints[i].size, NULL)
                           : has_second_tiff(input))
            tp_warn(settings->observer,
                    "%s: only the first of its %s files is read; PNG, JPEG, PNM and BMP files can "
                    "follow each other on a pipe",
                    settings->name, name);
    }
    return true;
}
