#include "pipeline/files/recolour.h"

#include "formats/colour/tags.h"
#include "pipeline/files/linear_light.h"

typedef struct recolouring {
    tp_job *job;
    const tp_format *format;
    const char *name; /* of the output */
    tp_image_desc *output;
    tp_metadata *metadata;
    tp_colour_space space; /* of the input */
    bool input_is_grey;
    tp_error *error;
} recolouring;

static bool holds(const tp_format *format, tp_item_kind kind)
{
    return format->holds & 1U << kind;
}

/* Such floats have had sRGB's curve taken off, whichever curve their space has. */
static bool writes_linear_light(const recolouring *r)
{
    return r->job->run->options.linear && tp_basic_depth(r->output->layout.depth) == TP_DEPTH_F32;
}

static bool add_profile(recolouring *r, const tp_colour_space *space)
{
    tp_colour_space linear = {0};
    if (writes_linear_light(r)) {
        tp_cicp cicp = tp_space_cicp(space);
        if (cicp.transfer != TP_TRANSFER_SRGB) {
            tp_warn(&r->job->run->observer,
                    "%s: dropped, as it is not true of linear light: the colour profile", r->name);
            return true;
        }
        linear.cicp = (tp_cicp){cicp.primaries, TP_TRANSFER_LINEAR};
        space = &linear;
    }
    return tp_tag_with_profile(r->metadata, space, tp_is_grey(&r->output->layout), r->error);
}

static void drop_background(recolouring *r)
{
    const uint16_t *rgb = r->metadata->background;
    if (rgb[0] == rgb[1] && rgb[0] == rgb[2] && (rgb[0] == 0 || rgb[0] == UINT16_MAX))
        return; /* black and white are the same in every space */
    r->metadata->has_background = false;
    if (!r->job->run->options.strip)
        tp_warn(&r->job->run->observer,
                "%s: dropped, as it may no longer be true: the background colour", r->name);
}

/* Converts the chain's result, and leaves it untagged. */
static bool convert(recolouring *r, tp_cicp to)
{
    bool grey = r->input_is_grey && tp_is_grey(&r->output->layout);
    if (!tp_colours_find(&r->job->run->colours, &r->space, &(tp_colour_space){.cicp = to}, grey,
                         &r->output->conversion, r->error))
        return false;
    tp_untag(r->metadata);
    return tp_correct_colour_notes(r->metadata, tp_same_cicp(to, TP_CICP_SRGB), r->error);
}

static bool convert_to_srgb(recolouring *r)
{
    bool hdr = tp_is_hdr(r->space.cicp);
    tp_warn(&r->job->run->observer, "%s: %s cannot state the input's %s, so it is %s to sRGB",
            r->name, r->format->name, hdr ? "HDR" : "colour space",
            hdr ? "tone mapped" : "converted");
    return convert(r, TP_CICP_SRGB);
}

/* A video has one set of tags, which are its first frame's. That frame is attached alone. */
static bool tag_video(recolouring *r)
{
    tp_job *job = r->job;
    tp_cicp own = tp_space_cicp(&r->space), first = job->video_cicp;
    bool usable = own.primaries || tp_space_fits(&r->space, r->input_is_grey);
    if (!usable) /* the encoder names what it drops */
        own = TP_CICP_SRGB;
    if (job->shared.path && !first.primaries)
        job->video_cicp = own.primaries ? own : TP_CICP_SRGB;
    if (!usable)
        return true;
    bool both_ordinary = own.primaries && tp_is_ordinary_video(own) && tp_is_ordinary_video(first);
    if (first.primaries && !tp_same_cicp(own, first) && !both_ordinary) {
        bool can = !tp_is_hdr(first) && tp_space_fits(&(tp_colour_space){.cicp = first}, false) &&
                   tp_space_fits(&r->space, r->input_is_grey);
        if (!own.primaries && tp_same_cicp(first, TP_CICP_SRGB))
            return convert_to_srgb(r);
        tp_warn(&job->run->observer, "%s: a frame's colour space is not the first one's, %s",
                r->name, can ? "so it is converted to that" : "and cannot be converted to it");
        return !can || convert(r, first);
    }
    if (!own.primaries) {
        if (!convert_to_srgb(r))
            return false;
        own = TP_CICP_SRGB;
    } else if (r->metadata->cicp.primaries || r->metadata->cicp.transfer ||
               tp_same_space(&r->space, &(tp_colour_space){0})) {
        return true;
    }
    tp_untag(r->metadata);
    r->metadata->cicp = own;
    return true;
}

/* For an input whose space is in a video's tags or in PNG's cICP. */
static bool tag_still(recolouring *r)
{
    tp_cicp cicp = r->space.cicp;
    bool hdr = tp_is_hdr(cicp), known = tp_space_fits(&r->space, r->input_is_grey);
    if (r->format->holds_cicp && r->format->holds_cicp(cicp) && r->space.white == 0 &&
        !writes_linear_light(r)) {
        tp_untag(r->metadata);
        r->metadata->cicp = cicp;
        return true;
    }
    if (holds(r->format, TP_ITEM_PNG_CHUNK)) /* few readers know cICP yet */
        return tp_tag_with_chunk(r->metadata, cicp, r->error) &&
               (hdr || !known || add_profile(r, &r->space));
    if (!known || !holds(r->format, TP_ITEM_PROFILE)) {
        /* The encoder names a chunk that it drops, and a video's writer names HDR. */
        if (!tp_metadata_find(r->metadata, TP_ITEM_PNG_CHUNK, "cICP") &&
            !(hdr && r->format->is_video))
            tp_warn(&r->job->run->observer,
                    "%s: %s cannot hold the input's %s tags, so its colours will look wrong%s",
                    r->name, r->format->name, hdr ? "HDR" : "colour",
                    known ? "; ask for the profile srgb to convert them" : "");
        return true;
    }
    const tp_item *profile = tp_metadata_find(r->metadata, TP_ITEM_PROFILE, NULL);
    bool narrow = r->space.white > 0;
    if (profile && !narrow) {
        tp_colour_space own = {.profile = profile->data, .profile_size = profile->size};
        if (tp_same_cicp(tp_cicp_in_profile(profile), cicp) ||
            tp_same_cicp(tp_space_cicp(&own), cicp)) {
            tp_item *chunk = tp_metadata_find(r->metadata, TP_ITEM_PNG_CHUNK, "cICP");
            if (chunk)
                tp_metadata_remove(r->metadata, chunk);
            return true;
        }
    }
    if (hdr || narrow)
        return convert_to_srgb(r) && add_profile(r, &(tp_colour_space){.cicp = TP_CICP_SRGB});
    tp_untag(r->metadata);
    return add_profile(r, &r->space);
}

/* The input has been converted to the space that the options ask for. */
static bool tag_as_target(recolouring *r)
{
    tp_run *run = r->job->run;
    tp_layout *layout = &r->output->layout;
    tp_cicp cicp = tp_space_cicp(&run->colours.target);
    if (run->colours.target_is_grey && !run->options.channels && !tp_is_grey(layout) &&
        r->format->channels & 1U << (layout->channels - 2))
        layout->channels -= 2;
    if (r->metadata->has_background && !tp_same_cicp(cicp, tp_space_cicp(&r->space)))
        drop_background(r);
    tp_untag(r->metadata);
    bool is_srgb = tp_same_cicp(cicp, TP_CICP_SRGB), is_video = r->format->holds & TP_HOLDS_CICP;
    if (!tp_correct_colour_notes(r->metadata, is_srgb && !writes_linear_light(r), r->error))
        return false;
    if (is_video)
        r->metadata->cicp =
            cicp.primaries ? cicp : (tp_cicp){TP_CICP_UNSPECIFIED, TP_CICP_UNSPECIFIED};
    if (is_video && r->job->shared.path && !r->job->video_cicp.primaries)
        r->job->video_cicp = r->metadata->cicp;
    if (is_srgb && r->format->holds_cicp && !writes_linear_light(r))
        return true; /* such a format states sRGB by itself */
    /* Where there is no place for a profile, the encoder says that it drops this one. */
    bool is_said = is_video ? cicp.primaries : is_srgb && !holds(r->format, TP_ITEM_PROFILE);
    return is_said || add_profile(r, &run->colours.target);
}

static bool retag(recolouring *r)
{
    if (r->job->run->colours.has_target && r->format->holds & TP_HOLDS_LIGHT)
        return tp_return_to_light(r->job->run, r->metadata, r->output, r->error);
    if (r->job->run->colours.has_target)
        return tag_as_target(r);
    if (r->format->holds & TP_HOLDS_CICP)
        return tag_video(r);
    return r->space.profile || !r->space.cicp.primaries || tag_still(r);
}

/* False for most jobs, whose tags pass as they are. */
static bool needs_new_tags(const tp_metadata *metadata, const tp_format *format)
{
    if (format->holds & TP_HOLDS_CICP)
        return true;
    if (tp_metadata_find(metadata, TP_ITEM_PNG_CHUNK, "cICP"))
        return !holds(format, TP_ITEM_PNG_CHUNK);
    return !tp_is_ordinary_video(metadata->cicp);
}

bool tp_recolour(tp_job *job, const tp_encoding *encoding, const tp_image_desc *image,
                 tp_image_desc *output, const tp_metadata **metadata, tp_metadata *copy,
                 tp_error *error)
{
    bool has_target = job->run->colours.has_target;
    if (!encoding || (!has_target && !needs_new_tags(*metadata, encoding->container->format)))
        return true;
    tp_layout seen = tp_seen(image);
    recolouring r = {job,  encoding->container->format,        encoding->name, output,
                     copy, .input_is_grey = tp_is_grey(&seen), .error = error};
    tp_space_of(*metadata, &seen, &r.space);
    bool ok = tp_metadata_copy(copy, *metadata, error) && retag(&r);
    *metadata = copy;
    return ok || tp_fail_in(error, "%s", r.name);
}

void tp_match_matrix(const tp_job *job, tp_yuv *output)
{
    int primaries = job->video_cicp.primaries;
    if (job->run->colours.has_target && !job->run->options.matrix && output->matrix == 2020 &&
        primaries && primaries != TP_PRIMARIES_BT2020)
        output->matrix = 709;
}

static const tp_conversion *to_screen(tp_run *run, const tp_colour_space *space, bool grey)
{
    const tp_colour_space srgb = {.cicp = TP_CICP_SRGB};
    const tp_conversion *conversion = NULL;
    if (!tp_same_space(space, &(tp_colour_space){0}) && tp_space_fits(space, grey))
        tp_colours_find(&run->colours, space, &srgb, grey, &conversion, &(tp_error){0});
    return conversion;
}

void tp_find_screen_colours(tp_run *run, tp_frame *frame, const tp_metadata *input,
                            const tp_metadata *output)
{
    if (!tp_hooks_of(run->context)->on_colours)
        return;
    const tp_graph *graph = &frame->compiled->graph;
    const tp_layout before = tp_seen(graph->spec.sources), after = tp_seen(&graph->made);
    const bool grey = tp_is_grey(&before);
    tp_colour_space space = {0};
    if (!input->film.is_linear)
        tp_space_of(input, &before, &space);
    frame->screen_conversions[0] = to_screen(run, &space, grey);
    if (frame->encoding && frame->encoding->container->format->holds & TP_HOLDS_LIGHT)
        return;
    if (run->colours.has_target)
        space = run->colours.target;
    else if (graph->made.conversion && !input->film.is_linear)
        tp_space_of(output, &after, &space);
    frame->screen_conversions[1] = to_screen(run, &space, grey && tp_is_grey(&after));
}
