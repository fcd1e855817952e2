/* Writing Y4M, and its row in the table of formats. */
#include "formats/video/y4m.h"

#include <stdio.h>
#include <string.h>

enum {
    HEADER_LIMIT = 96 /* FFmpeg's, with the line's end; headers stay below it */
};

static bool choose_yuv(const tp_format *format, const char *path, const tp_layout *seen,
                       const tp_yuv *input, const tp_options *options, tp_yuv *output,
                       tp_error *error)
{
    (void)format, (void)path, (void)error;
    *output = tp_video_nearest(seen, input, options);
    /* Others will go by the height. */
    if (!options->matrix && input->matrix == tp_usual_matrix(input->height))
        output->matrix = tp_usual_matrix(seen->height);
    if (output->bits > 8 && input->bits == 8) { /* it can no longer state another siting */
        tp_video_subsample(output, 0, 0);
        tp_video_subsample(output, input->shift[0] && !output->mono,
                           input->shift[1] && !output->mono);
    }
    return true;
}

static tp_short_text name_sampling(const tp_yuv *yuv)
{
    const char *kind = yuv->mono ? "mono" : yuv->shift[1] ? "420" : yuv->shift[0] ? "422" : "444";
    const char *siting = yuv->siting[0] ? "jpeg" : yuv->siting[1] ? "mpeg2" : "paldv";
    tp_short_text name;
    if (yuv->bits > 8)
        snprintf(name.text, sizeof name.text, "%s%s%d", kind, yuv->mono ? "" : "p", yuv->bits);
    else
        snprintf(name.text, sizeof name.text, "%s%s", kind, yuv->shift[1] ? siting : "");
    return name;
}

/* True if the source's own header, with tags that we do not know, is still right. */
static bool header_holds(const tp_filming *filming, const tp_container_writer *container)
{
    const tp_video *video = &filming->video, *source = filming->source;
    return source && container->source->format == &tp_y4m_format &&
           !container->observer->options->matrix && !container->observer->options->strip &&
           source->interlace == video->interlace &&
           memcmp(&source->yuv, &video->yuv, sizeof video->yuv) == 0 &&
           memcmp(source->aspect, video->aspect, sizeof video->aspect) == 0 &&
           memcmp(container->source->fps, filming->fps, sizeof filming->fps) == 0 &&
           strlen(((const tp_y4m *)source)->header) + 1 < HEADER_LIMIT;
}

/* What matters least comes last, and is left out if there is no room. */
static void compose_header(const tp_filming *filming, tp_encoder *encoder, tp_text *header)
{
    const tp_video *video = &filming->video;
    const tp_yuv *yuv = &video->yuv;
    int fps[2] = {filming->fps[0], filming->fps[1]};
    if (fps[1] > UINT16_MAX)
        tp_nearest_fraction((double)fps[0] / fps[1], fps);
    tp_text_printf(header, TP_Y4M_MAGIC "W%d H%d F%d:%d I%c C%s%s", yuv->width, yuv->height, fps[0],
                   fps[1], video->interlace, name_sampling(yuv).text,
                   yuv->full_range ? " XCOLORRANGE=FULL" : "");
    tp_short_text aspect, matrix = {""};
    snprintf(aspect.text, sizeof aspect.text, " A%d:%d", video->aspect[0], video->aspect[1]);
    if (!yuv->mono && yuv->matrix != tp_usual_matrix(yuv->height))
        snprintf(matrix.text, sizeof matrix.text, " " TP_Y4M_MATRIX "%d", yuv->matrix);
    const struct {
        const char *text, *name;
    } tags[] = {{aspect.text, "the aspect"},
                {matrix.text, "the matrix"},
                {yuv->full_range ? "" : " XCOLORRANGE=LIMITED", NULL}};
    for (int i = 0; i < TP_COUNT(tags); i++) {
        if (header->length + strlen(tags[i].text) + 1 < HEADER_LIMIT)
            tp_text_add(header, tags[i].text);
        else if (tags[i].name)
            tp_list_name(&encoder->dropped, tags[i].name);
    }
}

static bool write_header(const tp_filming *filming, tp_encoder *encoder, tp_error *error)
{
    for (int i = 0; filming->source && i < TP_COUNT(filming->source->beside); i++) {
        if (filming->source->beside[i])
            tp_list_name(&encoder->dropped, filming->source->beside[i]);
    }
    tp_text header = {0};
    if (header_holds(filming, encoder->container))
        tp_text_add(&header, ((const tp_y4m *)filming->source)->header);
    else
        compose_header(filming, encoder, &header);
    tp_text_add(&header, "\n");
    tp_enlarge_pipe(encoder->output->fd);
    bool ok = header.failed ? tp_no_memory(error)
                            : tp_output_write(encoder->output, header.data, header.length, error);
    tp_text_free(&header);
    return ok;
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    if (!encoder->container || !encoder->yuv.bits)
        return tp_fail(error, "Y4M holds only frames of YUV");
    tp_container_writer_state *state = encoder->container->state;
    if (!state->own)
        state->own = tp_alloc(1, sizeof(tp_filming), error);
    if (!state->own || !tp_filming_begin(state->own, encoder, metadata, error))
        return false;
    tp_filming_time(state->own, encoder->container, true);
    return state->frames > 0 || write_header(state->own, encoder, error);
}

static bool append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch;
    static const char mark[] = "FRAME\n";
    tp_scatter scatter = tp_video_planes(&encoder->yuv, region->pixels);
    scatter.runs[0] = tp_one_run(mark, strlen(mark));
    return tp_output_gather(encoder->output, &scatter, error);
}

static bool recognise(const uint8_t *start, size_t size)
{
    return size >= strlen(TP_Y4M_MAGIC) && memcmp(start, TP_Y4M_MAGIC, strlen(TP_Y4M_MAGIC)) == 0;
}

const tp_format tp_y4m_format = {
    .name = "y4m",
    .extensions = {"y4m"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = 1 << 1 | 1 << 3,
    .holds = TP_HOLDS_RESOLUTION,
    .holds_frames = true,
    .is_video = true,
    .container = &(const tp_container_format){.open = tp_y4m_open,
                                              .count = tp_y4m_count,
                                              .advance = tp_y4m_advance,
                                              .choose_yuv = choose_yuv},
    .recognise = recognise,
    .open_decoder = tp_video_open_decoder,
    .decode = tp_video_read,
    .open_encoder = open_encoder,
    .append = append,
};
