/* Also the calls that say what a chain makes and needs of an array, without running it. */
#include "pipeline/memory/boxes.h"

#include <string.h>

static int side_of(const tp_array *array, int dimension)
{
    return dimension == TP_DIMENSION_X   ? array->layout.width
           : dimension == TP_DIMENSION_Y ? array->layout.height
                                         : array->planes[dimension];
}

bool tp_box_read(tp_box *box, const tp_box *given, const tp_array *array, tp_error *error)
{
    const bool is_all = memcmp(given, &(tp_box){0}, sizeof *given) == 0;
    *box = *given;
    for (int d = 0; d < TP_DIMENSIONS; d++) {
        const int side = side_of(array, d);
        box->count[d] = is_all ? side : box->count[d];
        if (box->start[d] < 0 || box->count[d] < 1 || box->count[d] > side - box->start[d])
            return tp_misuse(error, "a box of %d from %d does not fit the array's %d along %c",
                             box->count[d], box->start[d], side, "tzcyx"[d]);
    }
    return true;
}

bool tp_array_read(tp_array *array, const tp_array *given, tp_error *error)
{
    if (given->size < sizeof *array)
        return tp_misuse(error, "set the array's size to sizeof(tp_array)");
    *array = *given;
    int64_t planes = 1;
    for (int d = 0; d < TP_DIMENSION_Y; d++) {
        array->planes[d] += array->planes[d] == 0;
        planes *= array->planes[d];
        if (planes < 1 || planes >= TP_UNKNOWN_PLANES)
            return tp_misuse(error, "an array has from 1 to %d planes", TP_UNKNOWN_PLANES - 1);
    }
    return tp_layout_check(&array->layout, error) &&
           tp_box_read(&array->box, &given->box, array, error);
}

bool tp_array_is_whole(const tp_array *array)
{
    bool is_whole = true;
    for (int d = 0; d < TP_DIMENSIONS; d++)
        is_whole &= array->box.count[d] == side_of(array, d);
    return is_whole;
}

tp_image tp_array_plane(const tp_array *array, const int at[3])
{
    tp_image image = {array->layout, array->pixels, array->stride};
    image.layout.width = array->box.count[TP_DIMENSION_X];
    image.layout.height = array->box.count[TP_DIMENSION_Y];
    for (int d = 0; d < TP_DIMENSION_Y && image.pixels; d++) {
        const int place = at[d] - array->box.start[d];
        image.pixels = place < 0 || place >= array->box.count[d]
                           ? NULL
                           : (uint8_t *)image.pixels + place * array->plane_strides[d];
    }
    return image;
}

bool tp_array_along(const tp_array *array, const tp_options *options, tp_dimension *along,
                    tp_error *error)
{
    const bool is_z =
        options->along ? options->along == TP_ALONG_Z : array->planes[TP_DIMENSION_Z] > 1;
    *along = is_z ? TP_DIMENSION_Z : TP_DIMENSION_T;
    return array->planes[*along] > 1 ||
           array->planes[is_z ? TP_DIMENSION_T : TP_DIMENSION_Z] == 1 ||
           tp_misuse(error, "the array has no %s axis to go along, but it has %s", is_z ? "z" : "t",
                     is_z ? "t" : "z");
}

unsigned tp_stacked_dimensions(const tp_options *options)
{
    return !options->stack ? 0
                           : (options->along != TP_ALONG_Z) << TP_DIMENSION_T |
                                 (options->along != TP_ALONG_T) << TP_DIMENSION_Z;
}

static tp_rect rect_of(const tp_box *box)
{
    return (tp_rect){box->start[TP_DIMENSION_X], box->start[TP_DIMENSION_Y],
                     box->count[TP_DIMENSION_X], box->count[TP_DIMENSION_Y]};
}

bool tp_stream_take_box(tp_stream *stream, const tp_array *input, int round, const tp_box *box,
                        const tp_layout *sides, tp_error *error)
{
    const tp_run *run = &stream->run;
    const tp_rect rect = rect_of(box);
    tp_dimension along;
    if (!tp_array_along(input, &run->options, &along, error))
        return false;
    if (tp_chain_remembers(run->chain) && box->start[along] > 0)
        return tp_misuse(error, "a chain that remembers must start at the first plane");
    stream->has_neighbours = input->planes[along] > 1 &&
                             (tp_chain_goes_along(run->chain) || tp_chain_remembers(run->chain));
    stream->round = round;
    stream->part = round <= 0 && rect.width == sides->width && rect.height == sides->height
                       ? (tp_rect){0}
                       : rect;
    stream->held = rect_of(&input->box);
    stream->whole = input->layout;
    stream->counting.known = input->counts;
    stream->counting.known_count = input->count_count;
    return true;
}

bool tp_stream_needs(tp_stream *stream, const tp_array *input, const tp_box *box, tp_box *needed,
                     int *delay, tp_error *error)
{
    tp_compiled_chain *compiled = tp_stream_compile(stream, &input->layout, error);
    if (!compiled)
        return false;
    const tp_graph *graph = &compiled->graph;
    const tp_rect rect = graph->nodes->needed;
    bool has_round = stream->round <= 0;
    for (int n = 0; n < graph->node_count; n++)
        has_round |= graph->nodes[n].tally.turn == stream->round;
    *delay = graph->delay;
    tp_chain_cache_release(&stream->run.cache, compiled);
    tp_dimension along;
    tp_array_along(input, &stream->run.options, &along, NULL);
    *needed = *box;
    needed->start[TP_DIMENSION_X] = rect.x;
    needed->start[TP_DIMENSION_Y] = rect.y;
    needed->count[TP_DIMENSION_X] = TP_MAX(rect.width, 1);
    needed->count[TP_DIMENSION_Y] = TP_MAX(rect.height, 1);
    needed->start[along] = TP_MAX(box->start[along] - *delay, 0);
    needed->count[along] =
        TP_MIN(box->start[along] + box->count[along] + *delay, input->planes[along]) -
        needed->start[along];
    return has_round || tp_misuse(error, "the chain has no round %d", stream->round);
}

/* ---- The calls ---- */

typedef struct question {
    tp_stream *stream;
    tp_array input;
    tp_error cause;
    tp_compiled_chain *compiled; /* for all of the input */
} question;

/* Conclude it even if this fails. */
static bool ask(question *q, const tp_chain *chain, const tp_array *input,
                const tp_options *options)
{
    *q = (question){0};
    q->stream = tp_stream_begin(NULL, chain, options, &q->cause);
    return q->stream && tp_first_error_check(&q->stream->run.error, &q->cause) &&
           tp_array_read(&q->input, input, &q->cause) &&
           (q->compiled = tp_stream_compile(q->stream, &q->input.layout, &q->cause));
}

static bool conclude(question *q, bool ok, tp_error *error)
{
    if (q->stream)
        tp_chain_cache_release(&q->stream->run.cache, q->compiled);
    tp_stream_close(q->stream, NULL, NULL);
    if (!ok && error)
        *error = q->cause;
    return ok;
}

static tp_array output_of(const question *q)
{
    tp_array output = {sizeof output, q->compiled->graph.made.layout, .planes = {0}};
    if (!q->stream->run.options.depth && !q->compiled->graph.moves) /* as for a file */
        output.layout.depth = tp_basic_depth(output.layout.depth);
    for (int d = 0; d < TP_DIMENSION_Y; d++)
        output.planes[d] =
            tp_stacked_dimensions(&q->stream->run.options) >> d & 1 ? 1 : q->input.planes[d];
    return output;
}

bool tp_array_output(const tp_chain *chain, const tp_array *input, const tp_options *options,
                     tp_array *output, tp_error *error)
{
    question q;
    bool ok = ask(&q, chain, input, options);
    if (ok) {
        const tp_array made = output_of(&q);
        output->layout = made.layout;
        memcpy(output->planes, made.planes, sizeof made.planes);
    }
    return conclude(&q, ok, error);
}

bool tp_array_round(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int *round, bool *is_pooled, tp_error *error)
{
    question q;
    bool ok = ask(&q, chain, input, options);
    const int after = *round;
    *round = 0;
    for (int n = 0; ok && n < q.compiled->graph.node_count; n++) {
        const tp_tally *tally = &q.compiled->graph.nodes[n].tally;
        if (tally->turn > after && (*round == 0 || tally->turn < *round)) {
            *round = tally->turn;
            *is_pooled = tally->question.over_all;
        }
    }
    return conclude(&q, ok, error);
}

bool tp_array_needs(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int round, const tp_box *box, tp_box *needed, tp_error *error)
{
    question q;
    if (!ask(&q, chain, input, options))
        return conclude(&q, false, error);
    const tp_array boxed = round > 0 ? q.input : output_of(&q);
    const tp_options *read = &q.stream->run.options;
    tp_box wanted;
    bool ok = (!(read->stack || read->iterate) ||
               tp_misuse(&q.cause, "stacking and iterating need the whole array")) &&
              tp_box_read(&wanted, box, &boxed, &q.cause) &&
              tp_stream_take_box(q.stream, &q.input, round > 0 ? round : TP_ALL_COUNTED, &wanted,
                                 &boxed.layout, &q.cause) &&
              tp_stream_needs(q.stream, &q.input, &wanted, needed, &(int){0}, &q.cause);
    return conclude(&q, ok, error);
}
