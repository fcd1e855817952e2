/* Builds of FFmpeg differ in their encoders: those without GPL code have no libx264 or libx265. */
#include "formats/video/ffmpeg.h"

#include <stdio.h>
#include <string.h>

#define WITH_H264 " mp4 mov mkv ts flv "

/* In the order in which they stand in for one that is missing, after those of its own codec. */
static const tp_ffmpeg_encoder encoders[] = {
    {"libx264", "H.264", 10, false, true, WITH_H264},
    {"libopenh264", "H.264", 8, true, false, WITH_H264},
    {"h264_videotoolbox", "H.264", 8, true, false, WITH_H264},
    {"h264_nvenc", "H.264", 8, true, false, WITH_H264},
    {"h264_qsv", "H.264", 8, true, false, WITH_H264},
    {"h264_amf", "H.264", 8, true, false, WITH_H264},
    {"libx265", "HEVC", 12, false, false, " mp4 mov mkv ts "},
    {"hevc_videotoolbox", "HEVC", 10, true, false, ""},
    {"hevc_nvenc", "HEVC", 10, true, false, ""},
    {"hevc_qsv", "HEVC", 10, true, false, ""},
    {"libkvazaar", "HEVC", 8, true, false, ""},
    {"libvpx-vp9", "VP9", 12, false, false, " mp4 mkv webm ivf "},
    {"vp9_qsv", "VP9", 8, true, false, ""},
    {"libsvtav1", "AV1", 10, true, false, " mp4 mkv webm ivf "},
    {"libaom-av1", "AV1", 10, true, false, " webm ivf "},
    {"libvpx", "VP8", 8, true, false, " webm ivf ogv "},
    {"mpeg4", "MPEG-4", 8, true, true, " mp4 mov mkv ts avi nut wmv "},
    {"flv", "Sorenson H.263", 8, true, false, " flv "},
    {"mpeg2video", "MPEG-2", 8, true, true, " mxf avi "},
    {"ffv1", "FFV1", 16, false, true, ""},
    {"prores_ks", "ProRes", 10, false, true, ""},
    {"dnxhd", "DNxHR", 10, false, false, ""},
    {"libtheora", "Theora", 8, true, false, ""},
    {"wmv2", "WMV", 8, true, false, ""},
};

const tp_ffmpeg_encoder *tp_known_encoder(const char *name)
{
    for (int i = 0; i < TP_COUNT(encoders); i++) {
        if (strcmp(encoders[i].name, name) == 0)
            return &encoders[i];
    }
    return NULL;
}

const tp_ffmpeg_encoder *tp_usual_encoder(tp_codec_family codec, int bits)
{
    static const char *const names[] = {
        [TP_CODEC_H264] = "libx264",     [TP_CODEC_VP9] = "libvpx-vp9",
        [TP_CODEC_FFV1] = "ffv1",        [TP_CODEC_PRORES] = "prores_ks",
        [TP_CODEC_DNXHR] = "dnxhd",      [TP_CODEC_MPEG4] = "mpeg4",
        [TP_CODEC_MPEG2] = "mpeg2video", [TP_CODEC_THEORA] = "libtheora",
        [TP_CODEC_WMV] = "wmv2",         [TP_CODEC_HEVC] = "libx265",
        [TP_CODEC_AV1] = "libsvtav1"};
    return tp_known_encoder(names[codec == TP_CODEC_H264 && bits > 10 ? TP_CODEC_HEVC : codec]);
}

/* The options of the build say enough of most, which spares a process. */
static bool is_surely_built(const tp_movie_writer *writer, const char *name)
{
    const char *options = tp_text_string(&writer->version_text);
    char option[48];
    snprintf(option, sizeof option, "--enable-%.*s", (int)strcspn(name, "-"), name);
    return !strstr(options, "--disable-encoder") && !strstr(options, "--disable-everything") &&
           (strncmp(name, "lib", 3) != 0 || strstr(options, option));
}

/* Sets *succeeded. It fails only if ffmpeg could not be run to its end. */
static bool run(const tp_container_writer *container, tp_text *command, tp_text *output,
                bool *succeeded, tp_error *error)
{
    tp_child child = {.missing = TP_FFMPEG_MISSING};
    tp_error cause;
    *succeeded = tp_child_run(
        &child, command, -1,
        (tp_line_handler){tp_keep_line, output, &container->pending->abandoned}, &cause);
    bool ok = *succeeded || child.ended;
    if (!ok)
        tp_error_set(error, cause.status, "%s", cause.message);
    tp_child_close(&child);
    tp_text_free(command);
    return ok && (!output->failed || tp_no_memory(error));
}

/* An encoder may be listed and yet lack its hardware or library, so it is given one black frame. */
static bool try_encoder(const tp_movie_writer *writer, const tp_container_writer *container,
                        const tp_ffmpeg_encoder *encoder, bool *works, tp_error *error)
{
    const tp_video *video = &writer->track.video;
    tp_layout seen = tp_seen_layout(&video->layout, &video->yuv);
    bool deep = seen.depth != TP_DEPTH_U8 && encoder->bits > 8;
    *works = false;
    /* These would cut an odd side without a word. */
    if (encoder->only_420 && (seen.width | seen.height) & 1 && encoder->codec[0] == 'H')
        return true;
    tp_text command = {0}, output = {0};
    tp_add_words(&command,
                 "ffmpeg -nostdin -v error -f rawvideo -s %dx%d -pix_fmt %s -i /dev/zero "
                 "-frames:v 1 -c:v %s -f null -",
                 seen.width, seen.height,
                 !encoder->only_420 ? "yuv444p"
                 : deep             ? "yuv420p10le"
                                    : "yuv420p",
                 encoder->name);
    bool ok = run(container, &command, &output, works, error);
    tp_text_free(&output);
    return ok;
}

bool tp_lists_encoder(const tp_text *listing, const char *name)
{
    char word[48];
    snprintf(word, sizeof word, " %s ", name);
    const char *text = tp_text_string(listing);
    /* A line is a space, six flags, the name and a description, which may name others. */
    for (const char *at = text; (at = strstr(at, word)); at++) {
        if (at - text >= 8 && at[-8] == '\n' && at[-6] == 'V')
            return true;
    }
    return false;
}

const tp_ffmpeg_encoder *tp_find_encoder(const tp_movie_writer *writer,
                                         const tp_container_writer *container,
                                         const tp_ffmpeg_encoder *usual, tp_error *error)
{
    if (is_surely_built(writer, usual->name))
        return usual;
    tp_text command = {0}, listing = {0};
    tp_short_text format;
    snprintf(format.text, sizeof format.text, "%s", container->format->name);
    tp_add_words(&command, "ffmpeg -v error -encoders");
    bool works, ok = run(container, &command, &listing, &works, error);
    const tp_ffmpeg_encoder *found = ok && tp_lists_encoder(&listing, usual->name) ? usual : NULL;
    const char *asked = container->settings.codec;
    int rounds = !asked ? 2 : tp_request_of(asked).encoder ? 0 : 1;
    for (int i = 0; ok && !found && i < rounds * TP_COUNT(encoders); i++) {
        const tp_ffmpeg_encoder *encoder = &encoders[i % TP_COUNT(encoders)];
        bool is_same = strcmp(encoder->codec, usual->codec) == 0;
        bool is_its_turn =
            i < TP_COUNT(encoders) ? is_same : !is_same && tp_is_among(format, encoder->formats);
        if (!is_its_turn || !tp_lists_encoder(&listing, encoder->name))
            continue;
        ok = try_encoder(writer, container, encoder, &works, error);
        found = ok && works ? encoder : NULL;
    }
    tp_text_free(&listing);
    if (ok && !found)
        tp_fail(error,
                "this ffmpeg has no %s, nor another encoder for %s; write Y4M, or install a fuller "
                "FFmpeg",
                usual->name, asked ? asked : format.text);
    return found;
}
