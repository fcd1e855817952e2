#include "formats/common/pyramids.h"

#include "formats/common/container.h"
#include "formats/microscopy/description.h"

tp_pyramid tp_pyramid_method(const tp_encoder *encoder, const tp_metadata *metadata)
{
    const tp_container_writer *container = encoder->container;
    tp_level_use use = encoder->format->writes_levels;
    tp_pyramid asked = container->observer->options->pyramid;
    bool by_default =
        use == TP_LEVELS_BY_DEFAULT || (metadata->has_levels && tp_is_ome_name(container->path));
    if (use == TP_LEVELS_NEVER || asked == TP_PYRAMID_NONE ||
        (asked == TP_PYRAMID_AUTO && !by_default))
        return TP_PYRAMID_NONE;
    return asked == TP_PYRAMID_NEAREST || metadata->form.indexed ? TP_PYRAMID_NEAREST
                                                                 : TP_PYRAMID_MEAN;
}

void tp_warn_of_pyramid(const tp_encoder *encoder, const tp_metadata *metadata)
{
    const tp_container_writer *container = encoder->container;
    tp_pyramid asked = container->observer->options->pyramid;
    tp_pyramid method = tp_pyramid_method(encoder, metadata);
    const char *name = strcmp(container->path, "-") == 0 ? "standard output" : container->path;
    if (asked == TP_PYRAMID_MEAN && method == TP_PYRAMID_NEAREST)
        tp_warn(container->observer,
                "%s: its levels take the nearest pixel, as indices into a palette have no mean",
                name);
    if (asked != TP_PYRAMID_AUTO && asked != TP_PYRAMID_NONE && method == TP_PYRAMID_NONE)
        tp_warn(container->observer, "%s: it gets no levels, as %s holds no pyramid", name,
                encoder->format->name);
    if (asked == TP_PYRAMID_AUTO && method == TP_PYRAMID_NONE && metadata->has_levels)
        tp_warn(container->observer, "%s: it gets no levels, though the input has overviews; %s",
                name,
                encoder->format->writes_levels ? "the option pyramid makes them"
                                               : "OME-TIFF, COG and Zarr hold them");
}
