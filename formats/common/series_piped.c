/* Images that follow each other on a pipe. Where one ends is known only once it is decoded. */
#include "base/host.h"
#include "formats/common/container.h"
#include "formats/common/series.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum {
    MOST_PADDING = 1024 * 1024, /* bytes between two images */
    SIGNATURE_BYTES = 4
};

bool tp_series_open(tp_container *container, tp_recogniser *recognise, tp_error *error)
{
    tp_container_state *state = container->state;
    bool is_file = S_ISREG(container->status.st_mode);
    if (is_file && strcmp(state->path, "-") != 0)
        return true;
    state->series = tp_alloc(1, sizeof *state->series, error);
    if (!state->series)
        return false;
    state->series->recognise = recognise;
    container->is_series = container->open_ended = container->serial = true;
    return !is_file || tp_input_make_seekable(state->input, error);
}

static bool open_by_signature(tp_container *container, tp_error *error)
{
    return tp_series_open(container, NULL, error);
}

const tp_container_format tp_series_hooks = {.open = open_by_signature};

void tp_series_free(tp_series *series)
{
    if (series)
        free(series->starts);
    free(series);
}

void tp_series_allow_more(tp_container *container)
{
    if (!container->open_ended)
        return;
    container->frames = 0;
    container->estimate = 1;
}

void tp_series_image_read(const tp_decoder *decoder, bool more_may_follow)
{
    if (decoder->container->open_ended)
        decoder->container->state->series->place =
            more_may_follow ? TP_SERIES_AFTER_IMAGE : TP_SERIES_ENDED;
}

/* Cameras also pad with 0xff, which is the first byte of a JPEG only before 0xd8. */
static bool skip_padding_byte(tp_input *input)
{
    uint8_t bytes[2];
    if (!tp_input_look(input, 0, bytes, 1))
        return false;
    bool is_padding = *bytes == 0xff ? tp_input_look(input, 0, bytes, 2) < 2 || bytes[1] != 0xd8
                                     : *bytes == 0 || isspace(*bytes);
    return is_padding && tp_input_read(input, NULL, 1);
}

bool tp_series_find_image(tp_container *container, tp_recogniser *recognise)
{
    tp_input *input = container->state->input;
    for (int i = 0; i < MOST_PADDING && skip_padding_byte(input); i++)
        continue;
    uint8_t start[SIGNATURE_BYTES];
    size_t size = tp_input_look(input, 0, start, sizeof start);
    if (recognise ? recognise(start, size)
                  : tp_starts_with(start, size, container->format->signatures[0]))
        return true;
    const tp_decoder *settings = &container->state->settings;
    if (size > 0)
        tp_warn(settings->observer,
                "%s: the data after its last image is dropped, as it is not another %s image",
                settings->name, container->format->name);
    return false;
}

static bool is_silent_for(tp_input *input, double seconds)
{
    struct pollfd ready = {.fd = input->fd, .events = POLLIN};
    double deadline = tp_now() + seconds;
    while (input->at == input->end && input->ahead_at == input->ahead_end &&
           poll(&ready, 1, TP_STOP_CHECK_MS) <= 0) {
        if (input->stopped || tp_now() > deadline)
            return true;
    }
    return false;
}

bool tp_series_has_more(tp_container *container, double seconds)
{
    const tp_series *series = container->state->series;
    tp_input *input = container->state->input;
    if (series->place != TP_SERIES_AFTER_IMAGE)
        return false;
    for (int i = 0; i < MOST_PADDING; i++) {
        if (is_silent_for(input, seconds))
            return false;
        if (!skip_padding_byte(input))
            break;
    }
    return tp_series_find_image(container, series->recognise);
}

bool tp_series_advance(tp_container *container, bool *ended, tp_error *error)
{
    tp_series *series = container->state->series;
    int64_t before = container->state->position;
    if (!container->open_ended) {
        tp_series_select(container);
        return true;
    }
    if (before == 0)
        return true;
    if (series->place == TP_SERIES_IN_IMAGE)
        return tp_fail(error, "image %" PRId64 " was not read to its end, so no other can be found",
                       before);
    *ended =
        series->place == TP_SERIES_ENDED || !tp_series_find_image(container, series->recognise);
    series->place = *ended ? TP_SERIES_ENDED : TP_SERIES_IN_IMAGE;
    return true;
}

static bool decode_and_discard(tp_decoder *decoder, tp_error *error)
{
    tp_rect whole = tp_whole_rect(&decoder->layout);
    tp_region strip = {.stride = tp_row_bytes(&decoder->layout)};
    strip.pixels = tp_alloc((size_t)decoder->block_rows, strip.stride, error);
    bool ok = strip.pixels != NULL;
    for (int64_t i = 0; ok && i < tp_block_count(whole, whole.width, decoder->block_rows); i++) {
        strip.rect = tp_block_rect(whole, whole.width, decoder->block_rows, i);
        ok = tp_decode(decoder, &strip, error);
    }
    free(strip.pixels);
    return ok;
}

bool tp_series_skip(tp_container *container, tp_error *error)
{
    tp_decoder decoder = container->state->settings;
    tp_options options = *decoder.observer->options;
    options.on_warning = NULL; /* what is wrong with an image that nobody asked for is no news */
    options.on_span = NULL;
    tp_observer quiet;
    tp_observer_init(&quiet, &options);
    decoder.observer = &quiet;
    bool ok =
        tp_decoder_open_frame(&decoder, container, error) && decode_and_discard(&decoder, error);
    tp_decoder_close(&decoder);
    return ok || tp_fail_in(error, "frame %" PRId64, container->state->position + 1);
}
