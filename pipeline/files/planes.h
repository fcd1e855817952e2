/* What a job makes of a hyperstack's planes: which of them belong together, and what each output
 * file says about those that it holds. */
#ifndef TP_PIPELINE_FILES_PLANES_H
#define TP_PIPELINE_FILES_PLANES_H

#include "formats/microscopy/description.h"
#include "pipeline/files/output.h"

/* The axis that the options name, or else z if the file has it, or else t. Naming one that a
 * hyperstack lacks is wrong usage. */
bool tp_choose_third_axis(const tp_options *options, const tp_container *container,
                          const char *name, tp_plane_axis *axis, tp_error *error);

/* The pages of one output file, as frames of the input. */
typedef struct tp_output_pages {
    tp_container *container; /* NULL if they come from several files */
    int64_t count;           /* 0 if unknown */
    int64_t first;           /* the frame of the first page; the others follow it */
    const int64_t *frames;   /* or else the frame of each page */
    unsigned combined;       /* a bit for each axis along which a page stands for several planes */
    bool is_stack;           /* each page is made of several frames */
    bool repeats;            /* every page is made of the first one's frame */
} tp_output_pages;

/* For a frame that has its encoding and begins a file: gives it the description of those pages,
 * and warns of what that cannot say. No other thread may be taking frames from a container whose
 * pages are several. `spec` and `chain` are those that it was attached with. */
bool tp_describe_pages(tp_job *job, tp_frame *frame, const tp_output_pages *pages,
                       const tp_origin *origin, const tp_chain *chain, const tp_graph_spec *spec,
                       tp_error *error);

/* Warns that the axes and units of a file do not reach the frame's output, if it has any. */
void tp_warn_of_lost_description(tp_job *job, const tp_frame *frame, const tp_container *container);

/* For the files of a batch that are combined or remembered: the channel that a frame's file names,
 * and a check that it is not another than that of the first. Other frames name none. */
tp_channel_label tp_channel_of(const tp_input_frame *frame);
bool tp_check_channel(const tp_input_frame *frame, const tp_channel_label *first, tp_error *error);

#endif
