#include "formats/video/y4m.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Y4M has no tag for the matrix. Ours is written only where the height does not imply it. */
#define TP_Y4M_MATRIX "XMATRIX="

typedef struct y4m_reader {
    tp_video video;
    char header[1024];    /* as it was read */
    uint64_t first, next; /* in a file: where those frames' lines start */
} y4m_reader;

/* ---- Reading ---- */

/* -1 unless it is digits and then `after`. */
static int64_t whole_before(const char *text, char after)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && text[digits] == after ? strtoll(text, NULL, 10) : -1;
}

/* One with a zero means that it is not known. */
static bool parse_ratio(const char *text, int ratio[2])
{
    int64_t over = whole_before(text, ':');
    int64_t under = over < 0 ? -1 : whole_before(strchr(text, ':') + 1, '\0');
    if (under < 0 || TP_MAX(over, under) > INT32_MAX)
        return false;
    ratio[0] = under ? (int)over : 0;
    ratio[1] = over ? (int)under : 0;
    return true;
}

static bool parse_sampling(const char *text, tp_yuv *yuv, tp_error *error)
{
    /* With a depth there is no word for the siting, and such video comes from H.264 or later. */
    static const struct {
        const char *name;
        bool has_depth;
        tp_yuv yuv;
    } kinds[] = {
        {"420jpeg", false, {.shift = {1, 1}, .siting = {1, 1}}},
        {"420", false, {.shift = {1, 1}, .siting = {1, 1}}},
        {"420mpeg2", false, {.shift = {1, 1}, .siting = {0, 1}}},
        {"420paldv", false, {.shift = {1, 1}}},
        {"422", false, {.shift = {1, 0}}},
        {"444", false, {0}},
        {"mono", false, {.mono = 1}},
        {"420p", true, {.shift = {1, 1}, .siting = {0, 1}}},
        {"422p", true, {.shift = {1, 0}}},
        {"444p", true, {0}},
        {"mono", true, {.mono = 1}},
    };
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i].name);
        if (strncasecmp(text, kinds[i].name, length) != 0)
            continue;
        int64_t bits = kinds[i].has_depth ? whole_before(text + length, '\0')
                       : text[length]     ? -1
                                          : 8;
        if (bits >= 8 && bits <= (TP_LITTLE_ENDIAN ? 16 : 8)) {
            *yuv = kinds[i].yuv;
            yuv->bits = (int)bits;
            return true;
        }
    }
    return tp_fail(error,
                   "Y4M of the kind C%.20s cannot be read, only 420, 422, 444 and mono of 8 to 16 "
                   "bits; FFmpeg converts it with -pix_fmt yuv444p",
                   text);
}

static const char *after(const char *word, const char *start)
{
    return strncmp(word, start, strlen(start)) == 0 ? word + strlen(start) : NULL;
}

static bool parse_header(tp_container *container, y4m_reader *y4m, tp_error *error)
{
    tp_video *video = &y4m->video;
    char words[sizeof y4m->header], *rest = NULL;
    for (size_t i = 0; i < sizeof words; i++) /* errors quote it */
        words[i] = !y4m->header[i] || isgraph((uint8_t)y4m->header[i]) ? y4m->header[i] : (char)' ';
    int64_t size[2] = {-1, -1}, matrix = 0;
    const char *sampling = NULL, *older = "420jpeg", *range = "";
    video->interlace = '?';
    for (char *word = strtok_r(words + strlen(TP_Y4M_MAGIC), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        bool ok = true;
        if (*word == 'W' || *word == 'H')
            ok = (size[*word == 'H'] = whole_before(word + 1, '\0')) >= 0;
        else if (*word == 'F' || *word == 'A')
            ok = parse_ratio(word + 1, *word == 'F' ? container->fps : video->aspect);
        else if (*word == 'I')
            ok = (video->interlace = word[1]) && strchr("ptbm?", word[1]);
        else if (*word == 'C')
            sampling = word + 1;
        else if (after(word, "XYSCSS="))
            older = after(word, "XYSCSS=");
        else if (after(word, "XCOLORRANGE="))
            range = after(word, "XCOLORRANGE=");
        else if (after(word, TP_Y4M_MATRIX))
            matrix = whole_before(after(word, TP_Y4M_MATRIX), '\0');
        if (!ok)
            return tp_fail(error, "its Y4M header is damaged at '%.30s'", word);
    }
    if (size[0] < 0 || size[1] < 0)
        return tp_fail(error, "its Y4M header has no width or no height");
    tp_yuv *yuv = &video->yuv;
    if (!tp_size_check(size[0], size[1], error) ||
        !parse_sampling(sampling ? sampling : older, yuv, error))
        return false;
    yuv->width = (int)size[0];
    yuv->height = (int)size[1];
    yuv->full_range = strcmp(range, "FULL") == 0;
    int asked = container->state->settings.observer->options->matrix;
    yuv->matrix = asked                                              ? asked
                  : matrix == 601 || matrix == 709 || matrix == 2020 ? (int)matrix
                                                                     : tp_usual_matrix(yuv->height);
    video->layout = tp_yuv_storage(yuv);
    return true;
}

/* As tp_video_read_line, but in a file it reads at *at, and moves that on. */
static bool read_line(const tp_container *container, uint64_t *at, char *line, size_t room)
{
    if (container->serial)
        return tp_video_read_line(container->state->input, line, room);
    size_t got = tp_input_read_at(container->state->input, *at, line, room - 1), length = 0;
    for (; length < got && line[length] != '\n'; length++)
        line[length] = line[length] ? line[length] : (char)'?';
    line[length] = '\0';
    *at += length + 1;
    return length < got;
}

/* Reads the line before frame `number`. */
static bool read_mark(const tp_container *container, uint64_t *at, int64_t number, bool *ended,
                      tp_error *error)
{
    const tp_input *input = container->state->input;
    char line[1024];
    bool at_end = *at >= input->size, whole = read_line(container, at, line, sizeof line);
    *ended = !whole && !*line && (container->serial || at_end);
    if (input->stopped)
        return tp_fail(error, "stopped");
    if (*ended)
        return number > 1 || tp_fail(error, "the Y4M has no frames");
    if (whole && (strcmp(line, "FRAME") == 0 || after(line, "FRAME ")))
        return true;
    if (after(line, TP_Y4M_MAGIC))
        return tp_fail(error, "another Y4M starts after frame %" PRId64 "; join them with FFmpeg",
                       number - 1);
    if (!whole && strncmp(line, "FRAME", TP_MIN(strlen(line), 5)) == 0)
        return tp_fail(error, "frame %" PRId64 " is cut short before its samples", number);
    const tp_yuv *yuv = &((const tp_video *)container->state->priv)->yuv;
    return tp_fail(error, "damaged Y4M: frame %" PRId64 " does not start with FRAME%s", number,
                   yuv->bits > 8 && yuv->width & yuv->shift[0]
                       ? "; FFmpeg 5 leaves bytes out at an odd width and this depth"
                       : "");
}

static size_t frame_bytes(const y4m_reader *y4m)
{
    return tp_video_frame_bytes(&y4m->video.yuv, &y4m->video.layout);
}

/* Where no frame has parameters, the file's size tells how many there are. */
static int64_t count_by_size(const tp_container *container, const y4m_reader *y4m)
{
    static const char mark[] = "FRAME\n";
    const tp_input *input = container->state->input;
    uint64_t each = strlen(mark) + frame_bytes(y4m), all = input->size - y4m->first;
    const uint64_t places[] = {y4m->first, y4m->first + all / each / 2 * each, input->size - each};
    for (int i = 0; i < TP_COUNT(places); i++) {
        char found[sizeof mark] = "";
        if (all < each || all % each || !tp_input_read_at(input, places[i], found, strlen(mark)) ||
            strcmp(found, mark) != 0)
            return 0;
    }
    return (int64_t)(all / each);
}

static bool open_container(tp_container *container, tp_error *error)
{
    tp_input *input = container->state->input;
    y4m_reader *y4m = container->state->priv = tp_alloc(1, sizeof *y4m, error);
    container->serial = !S_ISREG(input->status.st_mode);
    if (!y4m || (!container->serial && !tp_input_make_seekable(input, error)))
        return false;
    if (container->serial)
        tp_enlarge_pipe(input->fd);
    if (!read_line(container, &y4m->first, y4m->header, sizeof y4m->header) ||
        !after(y4m->header, TP_Y4M_MAGIC))
        return tp_fail(error, "its Y4M header is cut short or too long");
    if (!parse_header(container, y4m, error))
        return false;
    y4m->next = y4m->first;
    container->frames = container->serial ? 0 : count_by_size(container, y4m);
    container->estimate = container->serial ? 0 : (int64_t)(input->size / (frame_bytes(y4m) + 6));
    return true;
}

/* A last frame that is cut short counts, so that decoding it fails. */
static bool count_frames(tp_container *container, tp_error *error)
{
    const y4m_reader *y4m = container->state->priv;
    if (container->serial)
        return tp_misuse(error, "the frames in a pipe cannot be counted ahead; use a file");
    bool ended = false;
    int64_t count = 0;
    for (uint64_t at = y4m->first; !ended; at += frame_bytes(y4m), count += !ended) {
        if (!read_mark(container, &at, count + 1, &ended, error))
            return false;
    }
    container->frames = count;
    return true;
}

static bool advance(tp_container *container, bool *ended, tp_error *error)
{
    y4m_reader *y4m = container->state->priv;
    int64_t number = container->state->position + 1;
    uint64_t at = y4m->next, size = container->state->input->size;
    if (!tp_video_skip_rest(container, error) || !read_mark(container, &at, number, ended, error))
        return false;
    if (*ended)
        return true;
    if (!container->serial && frame_bytes(y4m) > size - at)
        return tp_video_fail_short(&y4m->video, number, size - at, error);
    y4m->video.at = at;
    y4m->video.unread = container->serial ? frame_bytes(y4m) : 0;
    y4m->next = at + frame_bytes(y4m);
    return true;
}

/* A frame that is cut short, or too large to look past, fails once it is opened. */
static bool is_at_last(tp_container *container, bool *last, tp_error *error)
{
    const size_t longest_line = 1024, bytes = frame_bytes(container->state->priv);
    tp_input *input = container->state->input;
    if (!tp_video_skip_rest(container, error))
        return false;
    size_t line = 0;
    char byte = 0;
    while (byte != '\n' && line < longest_line && tp_input_look(input, line, &byte, 1))
        line++;
    *last = bytes > container->state->settings.whole_limit ||
            !tp_input_look(input, line + bytes, &byte, 1);
    return true;
}

/* ---- Writing ---- */

enum {
    HEADER_LIMIT = 96 /* FFmpeg's, with the line's end; headers stay below it */
};

static void choose_yuv(const tp_container_writer *container, const tp_layout *seen,
                       const tp_yuv *input, tp_cicp cicp, tp_yuv *output)
{
    (void)cicp;
    const tp_options *options = container->observer->options;
    *output = tp_video_nearest(seen, input, options);
    /* Other programs infer the matrix from the height. */
    if (!options->matrix && input->matrix == tp_usual_matrix(input->height))
        output->matrix = tp_usual_matrix(seen->height);
    if (output->bits > 8 && input->bits == 8) { /* it can no longer state another siting */
        tp_video_subsample(output, 0, 0);
        tp_video_subsample(output, input->shift[0] && !output->mono,
                           input->shift[1] && !output->mono);
    }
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
static bool header_holds(const tp_video_track *track, const tp_container_writer *container)
{
    const tp_video *video = &track->video, *source = track->source;
    return source && container->source->format == &tp_y4m_format &&
           !container->observer->options->matrix && !container->observer->options->strip &&
           source->interlace == video->interlace &&
           memcmp(&source->yuv, &video->yuv, sizeof video->yuv) == 0 &&
           memcmp(source->aspect, video->aspect, sizeof video->aspect) == 0 &&
           memcmp(container->source->fps, track->fps, sizeof track->fps) == 0 &&
           strlen(((const y4m_reader *)source)->header) + 1 < HEADER_LIMIT;
}

/* What matters least comes last, and is left out if there is no room. */
static void compose_header(const tp_video_track *track, tp_encoder *encoder, tp_text *header)
{
    const tp_video *video = &track->video;
    const tp_yuv *yuv = &video->yuv;
    int fps[2] = {track->fps[0], track->fps[1]};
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

static bool write_header(const tp_video_track *track, tp_encoder *encoder, tp_error *error)
{
    if (track->source && track->source->extras.length)
        tp_list_name(&encoder->dropped, track->source->extras.data);
    if (tp_video_is_hdr(&track->video))
        tp_list_name(&encoder->dropped, "the HDR tags");
    tp_text header = {0};
    if (header_holds(track, encoder->container))
        tp_text_add(&header, ((const y4m_reader *)track->source)->header);
    else
        compose_header(track, encoder, &header);
    tp_text_add(&header, "\n");
    tp_enlarge_pipe(encoder->output->fd);
    return tp_output_write_text(encoder->output, &header, error);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    if (!encoder->yuv.bits)
        return tp_fail(error, "Y4M holds only frames of YUV");
    tp_container_writer_state *state = encoder->container->state;
    if (!tp_video_track_begin(state->priv, encoder, metadata, error))
        return false;
    if (*((const tp_video_track *)state->priv)->timecode.text)
        tp_list_name(&encoder->dropped, "the timecode");
    tp_video_track_time(state->priv, encoder->container, true);
    return state->frames > 0 || write_header(state->priv, encoder, error);
}

static bool append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch;
    static const char mark[] = "FRAME\n";
    tp_scatter scatter = tp_video_planes(&encoder->yuv, region->pixels);
    scatter.runs[0] = tp_one_run(mark, strlen(mark));
    return tp_output_gather(encoder->output, &scatter, error);
}

const tp_format tp_y4m_format = {
    .name = "y4m",
    .extensions = {"y4m"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = 1 << 1 | 1 << 3,
    .holds = TP_HOLDS_RESOLUTION,
    .holds_frames = true,
    .is_video = true,
    .container = &(const tp_container_format){.open = open_container,
                                              .count = count_frames,
                                              .advance = advance,
                                              .is_at_last = is_at_last,
                                              .choose_yuv = choose_yuv,
                                              .writer_bytes = sizeof(tp_video_track)},
    .signatures = {TP_Y4M_MAGIC},
    .open_decoder = tp_video_open_decoder,
    .decode = tp_video_decode,
    .open_encoder = open_encoder,
    .append = append,
};
