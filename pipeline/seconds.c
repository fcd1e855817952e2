/* A chain's second images. One frame streams them; several share one decoded copy. */
#include "pipeline/codecs.h"
#include "pipeline/run.h"

#include <stdlib.h>

bool tp_seconds_open(tp_run *run, tp_error *error)
{
    tp_seconds *seconds = &run->seconds;
    int count = tp_chain_files(run->chain, seconds->paths, error);
    if (count <= 0)
        return count == 0;
    seconds->sources = tp_alloc((size_t)count, sizeof *seconds->sources, error);
    while (seconds->sources && seconds->count < count) {
        int i = seconds->count++;
        tp_decoder *decoder = &seconds->sources[i].decoder;
        *decoder =
            tp_decoder_settings(seconds->paths[i], &run->observer, run->options.threads, count + 1);
        if (!tp_open_still(&seconds->sources[i].container, decoder, seconds->paths[i], error))
            return tp_fail_in(error, "%s", tp_input_name(seconds->paths[i]));
        seconds->pictures[i] = tp_desc_of(decoder);
    }
    return seconds->sources != NULL;
}

bool tp_seconds_load(tp_run *run, tp_error *error)
{
    tp_seconds *seconds = &run->seconds;
    if (seconds->count == 0 || seconds->bytes) /* by the job before */
        return true;
    uint64_t bytes = 0;
    for (int i = 0; i < seconds->count; i++)
        bytes += tp_image_bytes(&seconds->pictures[i].layout);
    if (bytes >= run->options.memory)
        return tp_fail(error,
                       "%s%s: second images are needed for every frame, so they are held whole, "
                       "which needs over %s; the memory limit is %s",
                       seconds->sources->decoder.name, seconds->count > 1 ? " and others" : "",
                       tp_size_text(bytes).text, tp_size_text(run->options.memory).text);
    for (int i = 0; i < seconds->count; i++) {
        tp_decoder *decoder = &seconds->sources[i].decoder;
        tp_image *image = &seconds->images[i];
        *image =
            (tp_image){decoder->layout, tp_alloc(tp_image_bytes(&decoder->layout), 1, error), 0};
        if (!image->pixels || !tp_decode_whole(decoder, image->pixels, error))
            return tp_fail_in(error, "%s", decoder->name);
    }
    seconds->bytes = bytes;
    return true;
}

void tp_seconds_close(tp_seconds *seconds)
{
    for (int i = 0; i < seconds->count; i++) {
        tp_source_close(&seconds->sources[i]);
        free(seconds->images[i].pixels);
    }
    free(seconds->sources);
}

void tp_run_spec(const tp_run *run, const tp_image_desc *input, tp_graph_spec *spec)
{
    *spec = (tp_graph_spec){.sources = {*input}, .source_count = 1 + run->seconds.count};
    for (int i = 0; i < run->seconds.count; i++)
        spec->sources[1 + i] = run->seconds.pictures[i];
}
