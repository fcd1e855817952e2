/* What the output is, where the options leave it open: the input, or the nearest that fits. */
#ifndef TP_PIPELINE_FILES_FIT_H
#define TP_PIPELINE_FILES_FIT_H

#include "pipeline/core/run.h"

/* Fills in the depth, channels and nodata of `options`, and warns of what that loses of the layout
 * that is wanted, `from`. What was asked for and does not fit is wrong usage. */
bool tp_fit_output(const tp_image_desc *input, const tp_layout *from, const tp_metadata *metadata,
                   const tp_format *format, const char *name, tp_observer *observer,
                   tp_options *options, tp_error *error);

/* Gives `options` the nodata that a stage states for its result, if it fits that depth. `format`
 * may be NULL. */
void tp_fit_result_nodata(tp_run *run, const tp_image_desc *input, const tp_format *format,
                          tp_depth depth, tp_options *options);

/* For an input with a mask: gives the output one, or else alpha, or warns. */
void tp_fit_mask(const tp_format *format, const char *name, tp_run *run, tp_image_desc *output);

/* Tells the run's decoders what they may leave unconverted for that format; NULL is their own. */
void tp_fit_decoders(const tp_format *format, tp_run *run);

/* How the chain's fills are to be stored among the samples of a file with that metadata. */
tp_sample_form tp_form_for_fills(const tp_chain *chain, const tp_metadata *metadata);

/* A chain that only moves samples within one format is expected to change none, so this warns if
 * the decoder has turned them into RGB unasked. */
void tp_warn_of_colour_model(tp_run *run, const tp_metadata *metadata, const tp_format *from,
                             const tp_format *to, const char *name);

/* As tp_preview_saved of pipeline/preview.h. It touches no file. */
bool tp_fit_to_target(const char *target, const tp_options *options, const tp_yuv *input,
                      tp_layout *result, tp_yuv *output);

/* For a preview's frame, which has no file, and whose chain makes `made`: gives `spec` the YUV of
 * the hooks' target, if that has one. */
void tp_store_as_target(const tp_run *run, const tp_layout *made, tp_graph_spec *spec);

#endif
