#include "pipeline/blocks/columns.h"

#include "formats/zarr/write/writer.h"

#include <math.h>

/* Sides are the width and then the height. */
typedef struct sizing {
    const tp_zarr_writer *writer;
    const tp_volume *volume;
    const tp_decoder *decoder;
    int file[2], whole[2];
    double scale[2]; /* input pixels to one of the output's, along the output's axes */
    int block[2];    /* of the input, and its size, along those too */
    int input[2];
    int halo;
    double kept_planes; /* that a chain keeps along the third axis, as floats */
    double kept_limit;  /* bytes */
} sizing;

/* How many frames lie from the first to the last plane of a unit that has so many along each axis.
 * That many are under way at once. */
static double frames_spanned(const tp_axes *axes, const int depth[TP_AXES])
{
    double frames = 1, faster = 1;
    for (int i = 0; i < TP_AXES; i++) {
        tp_plane_axis axis = axes->order[i];
        if (depth[axis] > 1)
            frames = faster * depth[axis];
        faster *= TP_MAX(axes->size[axis], 1);
    }
    return frames;
}

/* `unit` counts samples along t, c, z, y and x. */
static double frames_in_unit(const tp_axes *axes, const int *unit, int samples)
{
    const int depth[TP_AXES] = {[TP_PLANE_T] = unit[TP_ZARR_T],
                                [TP_PLANE_C] = TP_DIV_UP(unit[TP_ZARR_C], samples),
                                [TP_PLANE_Z] = unit[TP_ZARR_Z]};
    return frames_spanned(axes, depth);
}

/* Units of one plane are complete row by row. */
static double output_bytes(const sizing *s, const int files[2], const tp_zarr_point *unit)
{
    double frames = frames_in_unit(&s->volume->axes, unit->at, s->volume->samples);
    double sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = (double)TP_MIN(files[i], TP_DIV_UP(s->whole[i], s->file[i])) * s->file[i];
    return frames * (double)tp_pixel_bytes(&s->writer->layout) * sides[0] *
           (frames > 1 ? sides[1] : unit->at[TP_ZARR_Y]);
}

static double input_bytes(const sizing *s, const int files[2])
{
    const tp_container *container = s->decoder->container;
    const tp_layout *layout = &s->decoder->layout;
    double frames =
        frames_in_unit(&container->axes, container->chunk, layout->channels + layout->bands);
    double bytes = frames > 1 ? frames * (double)tp_pixel_bytes(layout) : 0;
    for (int i = 0; i < 2; i++) {
        double side = (double)files[i] * s->file[i], block = s->block[i];
        double neighbours = fmin(ceil(s->whole[i] / side) - 1, 2);
        double blocks = ceil(side * s->scale[i] / block) + neighbours * ceil(s->halo / block);
        bytes *= block * fmin(blocks, ceil(s->input[i] / block));
    }
    return bytes;
}

static double kept_bytes(const sizing *s, const int files[2])
{
    const tp_layout *layout = &s->decoder->layout;
    double bytes = s->kept_planes * (double)sizeof(float) * (layout->channels + layout->bands);
    for (int i = 0; i < 2; i++)
        bytes *= fmin((double)files[i] * s->file[i] * s->scale[i], s->input[i]);
    return bytes;
}

/* One slab of chunks is decoded, or compressed, while another is in use. */
static bool fits(const sizing *s, const int files[2])
{
    const tp_zarr_writer *writer = s->writer;
    return kept_bytes(s, files) <= s->kept_limit &&
           2 * output_bytes(s, files, &writer->image.chunk) <=
               (double)writer->assembly.spool.limit &&
           (!writer->image.array.is_sharded ||
            output_bytes(s, files, &writer->image.file) <= (double)writer->sink.spool.limit) &&
           2 * input_bytes(s, files) <= (double)s->decoder->cache_limit;
}

/* False if a part of the result takes about as much work as all of it. */
static bool works_by_region(const tp_run *run, const tp_frame *first)
{
    const tp_decoder *decoder = first->sources->decoder;
    bool is_local = decoder->order == TP_ORDER_ANY && !decoder->container->is_video &&
                    !tp_chain_remembers(run->chain) &&
                    !tp_graph_reads_anywhere(&first->compiled->graph);
    for (int i = 0; i < run->chain->all_count; i++) {
        const tp_stage *stage = run->chain->all[i];
        is_local &= (!stage->question.kind && !stage->filter.measures) ||
                    (tp_measures_all(stage) && run->shares_statistics);
    }
    return is_local;
}

static sizing size_up(const tp_job *job, const tp_frame *first)
{
    const tp_zarr_writer *writer = tp_zarr_writer_of(&job->shared);
    const tp_decoder *decoder = first->sources->decoder;
    const tp_transform *transform = &first->compiled->graph.transform;
    const int *chunk = decoder->container->chunk;
    const int block[] = {chunk[TP_ZARR_X] ? chunk[TP_ZARR_X] : decoder->block_width,
                         chunk[TP_ZARR_Y] ? chunk[TP_ZARR_Y] : decoder->row_step};
    const int input[] = {decoder->layout.width, decoder->layout.height};
    sizing s = {writer,
                &job->shared.volume,
                decoder,
                .file = {writer->image.file.at[TP_ZARR_X], writer->image.file.at[TP_ZARR_Y]},
                .whole = {writer->layout.width, writer->layout.height},
                .halo = !tp_transform_is_identity(transform)};
    for (int i = 0; i < 2; i++) {
        int along = tp_transform_swaps(transform) ? 1 - i : i;
        s.scale[i] = 1 / hypot(transform->scale[i], transform->skew[i]);
        s.input[i] = input[along];
        s.block[i] = TP_MAX(block[along], 1);
    }
    for (int i = 0; i < job->run->chain->all_count; i++)
        s.halo += job->run->chain->all[i]->halo;
    const tp_budget *budget = &job->run->budget;
    int depth[TP_AXES] = {0}, halo_z = tp_chain_halo_z(job->run->chain);
    bool along_z = s.volume->axes.size[TP_PLANE_Z] > 1 && job->run->options.along != TP_ALONG_T;
    depth[along_z ? TP_PLANE_Z : TP_PLANE_T] = 2 * halo_z + 1;
    s.kept_planes = halo_z ? frames_spanned(&s.volume->axes, depth) : 0;
    /* The device is not open yet, and its memory may be the host's. */
    s.kept_limit = fmin((double)budget->memory / 6,
                        budget->device_memory ? (double)budget->device_memory / 2 : 0x1p30);
    return s;
}

/* Sides that are powers of two have the most files of further levels within them. None gets smaller
 * than a block of the input, which would then be decoded for every column in it. */
void tp_choose_column(const tp_job *job, const tp_frame *first, int files[2])
{
    sizing s = size_up(job, first);
    for (int i = 0; i < 2; i++) {
        for (files[i] = 1; (int64_t)files[i] * s.file[i] < s.whole[i];)
            files[i] *= 2;
    }
    while (works_by_region(job->run, first) && !fits(&s, files)) {
        double halves[2];
        for (int i = 0; i < 2; i++) {
            halves[i] = floor(files[i] / 2.0) * s.file[i];
            halves[i] = halves[i] * s.scale[i] >= s.block[i] ? halves[i] : 0;
        }
        /* Fewer rows save nothing where no chunk has more than one plane. */
        const int row[] = {files[0], 1};
        if (s.kept_planes == 0 && input_bytes(&s, files) == 0 &&
            output_bytes(&s, files, &s.writer->image.file) ==
                output_bytes(&s, row, &s.writer->image.file))
            halves[1] = 0;
        if (halves[0] == 0 && halves[1] == 0)
            break;
        files[halves[1] >= halves[0]] /= 2;
    }
}
