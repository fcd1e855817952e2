/* The binary interface of libtilepipe.so.0 on 64-bit systems, which programs that are already built
 * rely on. A test compiles this file. Add a line with each addition; never change or remove one. */
#include "tilepipe.h"

#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define FIELD(type, name, offset, bytes)                                                           \
    VALUE(offsetof(type, name), offset);                                                           \
    VALUE(sizeof(((type *)0)->name), bytes)

VALUE(TP_OK, 0);
VALUE(TP_FAILED, 1);
VALUE(TP_USAGE, 2);
VALUE(TP_CANCELLED, 3);
VALUE(TP_DEPTH_SAME, 0);
VALUE(TP_DEPTH_U8, 1);
VALUE(TP_DEPTH_U16, 2);
VALUE(TP_DEPTH_S16, 3);
VALUE(TP_DEPTH_F32, 4);
VALUE(TP_DEPTH_S8, 5);
VALUE(TP_DEPTH_U32, 6);
VALUE(TP_DEPTH_S32, 7);
VALUE(TP_DEPTH_F16, 8);
VALUE(TP_DEPTH_F64, 9);
VALUE(TP_DEPTH_U64, 10);
VALUE(TP_DEPTH_S64, 11);
VALUE(TP_DEVICE_GPU, 0);
VALUE(TP_DEVICE_CPU, 1);
VALUE(TP_DEVICE_OTHER, 2);
VALUE(TP_PARAMETER_FLOAT, 0);
VALUE(TP_PARAMETER_INT, 1);
VALUE(TP_PARAMETER_IMAGE, 2);
VALUE(TP_PARAMETER_CHOICE, 3);
VALUE(TP_PARAMETER_TEXT, 4);
VALUE(TP_AXIS_NONE, 0);
VALUE(TP_AXIS_X, 1);
VALUE(TP_AXIS_Y, 2);
VALUE(TP_BORDER_CLAMP, 0);
VALUE(TP_BORDER_MIRROR, 1);
VALUE(TP_BORDER_ZERO, 2);
VALUE(TP_QUEUES_THREE, 0);
VALUE(TP_QUEUES_ONE, 1);
VALUE(TP_QUEUES_OUT_OF_ORDER, 2);
VALUE(TP_TRANSFER_AUTO, 0);
VALUE(TP_TRANSFER_PINNED, 1);
VALUE(TP_TRANSFER_MAPPED, 2);
VALUE(TP_TRANSFER_PAGEABLE, 3);
VALUE(TP_NOTIFY_AUTO, 0);
VALUE(TP_NOTIFY_EVENT, 1);
VALUE(TP_NOTIFY_MAILBOX, 2);
VALUE(TP_STACK_NONE, 0);
VALUE(TP_STACK_MEAN, 1);
VALUE(TP_STACK_MEDIAN, 2);
VALUE(TP_STACK_MIN, 3);
VALUE(TP_STACK_MAX, 4);
VALUE(TP_STACK_SUM, 5);
VALUE(TP_STACK_STDDEV, 6);
VALUE(TP_STACK_SIGMA, 7);
VALUE(TP_ALONG_DEFAULT, 0);
VALUE(TP_ALONG_Z, 1);
VALUE(TP_ALONG_T, 2);
VALUE(TP_OFFLOAD_AUTO, 0);
VALUE(TP_OFFLOAD_ALL, 1);
VALUE(TP_OFFLOAD_NONE, 2);
VALUE(TP_ENCODE_AUTO, 0);
VALUE(TP_ENCODE_SRGB, 1);
VALUE(TP_ENCODE_NONE, 2);
VALUE(TP_LANE_START, 0);
VALUE(TP_LANE_DECODE, 1);
VALUE(TP_LANE_WRITE, 2);
VALUE(TP_LANE_COMPUTE, 3);
VALUE(TP_LANE_READ, 4);
VALUE(TP_LANE_ENCODE, 5);
VALUE(TP_COMPRESSION(0), 1);

FIELD(tp_error, status, 0, 4);
FIELD(tp_error, message, 4, 4096);
VALUE(sizeof(tp_error), 4100);

FIELD(tp_layout, width, 0, 4);
FIELD(tp_layout, height, 4, 4);
FIELD(tp_layout, channels, 8, 4);
FIELD(tp_layout, depth, 12, 4);
FIELD(tp_layout, bands, 16, 4);
VALUE(sizeof(tp_layout), 20);

FIELD(tp_image, layout, 0, 20);
FIELD(tp_image, pixels, 24, 8);
FIELD(tp_image, stride, 32, 8);
VALUE(sizeof(tp_image), 40);

FIELD(tp_device_info, index, 0, 4);
FIELD(tp_device_info, name, 4, 256);
FIELD(tp_device_info, platform, 260, 256);
FIELD(tp_device_info, driver, 516, 256);
FIELD(tp_device_info, type, 772, 4);
FIELD(tp_device_info, shares_memory, 776, 1);
FIELD(tp_device_info, compute_units, 780, 4);
FIELD(tp_device_info, memory, 784, 8);

FIELD(tp_parameter, size, 0, 8);
FIELD(tp_parameter, kind, 8, 4);
FIELD(tp_parameter, name, 16, 8);
FIELD(tp_parameter, help, 24, 8);
FIELD(tp_parameter, text, 32, 8);
FIELD(tp_parameter, preset, 40, 8);
FIELD(tp_parameter, choices, 48, 8);
FIELD(tp_parameter, value, 56, 8);
FIELD(tp_parameter, low, 64, 8);
FIELD(tp_parameter, high, 72, 8);
FIELD(tp_parameter, axis, 80, 4);
FIELD(tp_parameter, names_file, 84, 1);
FIELD(tp_parameter, extent, 88, 8);
FIELD(tp_parameter, excludes, 96, 8);

FIELD(tp_geometry, size, 0, 8);
FIELD(tp_geometry, width, 8, 4);
FIELD(tp_geometry, height, 12, 4);
FIELD(tp_geometry, origin, 16, 16);
FIELD(tp_geometry, scale, 32, 16);
FIELD(tp_geometry, skew, 48, 16);

FIELD(tp_filter_info, name, 0, 8);
FIELD(tp_filter_info, usage, 8, 8);
FIELD(tp_filter_info, about, 16, 8);
FIELD(tp_filter_info, example, 24, 8);
FIELD(tp_filter_info, argument_count, 32, 4);
FIELD(tp_filter_info, arguments, 40, 8);

FIELD(tp_span, lane, 0, 4);
FIELD(tp_span, track, 4, 4);
FIELD(tp_span, item, 8, 8);
FIELD(tp_span, label, 16, 8);
FIELD(tp_span, start, 24, 8);
FIELD(tp_span, end, 32, 8);

FIELD(tp_frame_info, number, 0, 4);
FIELD(tp_frame_info, input, 4, 20);
FIELD(tp_frame_info, output, 24, 20);
FIELD(tp_frame_info, tile_columns, 44, 4);
FIELD(tp_frame_info, tile_rows, 48, 4);

FIELD(tp_tile, frame, 0, 4);
FIELD(tp_tile, frame_width, 4, 4);
FIELD(tp_tile, frame_height, 8, 4);
FIELD(tp_tile, x, 12, 4);
FIELD(tp_tile, y, 16, 4);
FIELD(tp_tile, image, 24, 40);
FIELD(tp_tile, last, 64, 1);

FIELD(tp_options, size, 0, 8);
FIELD(tp_options, border, 8, 4);
FIELD(tp_options, linear, 12, 1);
FIELD(tp_options, raw, 13, 1);
FIELD(tp_options, depth, 16, 4);
FIELD(tp_options, channels, 20, 4);
FIELD(tp_options, format, 24, 8);
FIELD(tp_options, compression, 32, 4);
FIELD(tp_options, quality, 36, 4);
FIELD(tp_options, has_nodata, 40, 1);
FIELD(tp_options, nodata, 48, 8);
FIELD(tp_options, strip, 56, 1);
FIELD(tp_options, in_place, 57, 1);
FIELD(tp_options, has_frames, 58, 1);
FIELD(tp_options, first_frame, 60, 4);
FIELD(tp_options, last_frame, 64, 4);
FIELD(tp_options, shard, 68, 4);
FIELD(tp_options, shard_count, 72, 4);
FIELD(tp_options, resume, 76, 1);
FIELD(tp_options, fps, 80, 8);
FIELD(tp_options, matrix, 88, 4);
FIELD(tp_options, iterate, 92, 4);
FIELD(tp_options, every, 96, 4);
FIELD(tp_options, stack, 100, 4);
FIELD(tp_options, tile_columns, 104, 4);
FIELD(tp_options, tile_rows, 108, 4);
FIELD(tp_options, gather, 112, 4);
FIELD(tp_options, queues, 116, 4);
FIELD(tp_options, transfer, 120, 4);
FIELD(tp_options, notify, 124, 4);
FIELD(tp_options, threads, 128, 4);
FIELD(tp_options, memory, 136, 8);
FIELD(tp_options, device_memory, 144, 8);
FIELD(tp_options, user, 152, 8);
FIELD(tp_options, on_warning, 160, 8);
FIELD(tp_options, on_progress, 168, 8);
FIELD(tp_options, on_span, 176, 8);
FIELD(tp_options, on_failure, 184, 8);
FIELD(tp_options, on_frame, 192, 8);
FIELD(tp_options, on_input, 200, 8);
FIELD(tp_options, on_tile, 208, 8);
FIELD(tp_options, wants_tiles, 216, 8);
FIELD(tp_options, profile, 224, 8);
FIELD(tp_options, recursive, 232, 1);
FIELD(tp_options, along, 236, 4);
FIELD(tp_options, offload, 240, 4);
FIELD(tp_options, draft, 244, 1);
FIELD(tp_options, codec, 248, 8);
FIELD(tp_options, settings, 256, 8);
FIELD(tp_options, encode, 264, 4);
FIELD(tp_options, before, 272, 8);
FIELD(tp_options, kappa, 280, 8);
FIELD(tp_options, on_measure, 288, 8);
FIELD(tp_options, select, 296, 8);
FIELD(tp_options, level, 304, 4);
FIELD(tp_options, pyramid, 308, 4);

FIELD(tp_box, start, 0, 20);
FIELD(tp_box, count, 20, 20);
VALUE(sizeof(tp_box), 40);
VALUE(sizeof(tp_count), 24);

FIELD(tp_array, size, 0, 8);
FIELD(tp_array, layout, 8, 20);
FIELD(tp_array, planes, 28, 12);
FIELD(tp_array, box, 40, 40);
FIELD(tp_array, pixels, 80, 8);
FIELD(tp_array, stride, 88, 8);
FIELD(tp_array, plane_strides, 96, 24);
FIELD(tp_array, counts, 120, 8);
FIELD(tp_array, count_count, 128, 8);

FIELD(tp_channel_statistics, count, 0, 8);
FIELD(tp_channel_statistics, minimum, 8, 8);
FIELD(tp_channel_statistics, maximum, 16, 8);
FIELD(tp_channel_statistics, mean, 24, 8);
FIELD(tp_channel_statistics, stddev, 32, 8);
FIELD(tp_channel_statistics, median, 40, 8);
FIELD(tp_channel_statistics, p0_1, 48, 8);
FIELD(tp_channel_statistics, p1, 56, 8);
FIELD(tp_channel_statistics, p99, 64, 8);
FIELD(tp_channel_statistics, p99_9, 72, 8);
_Static_assert(sizeof(tp_channel_statistics) == 80, "programs index an array of them");

FIELD(tp_measurement, size, 0, 8);
FIELD(tp_measurement, path, 8, 8);
FIELD(tp_measurement, channel_count, 16, 4);
FIELD(tp_measurement, channels, 24, 8);

FIELD(tp_stats, size, 0, 8);
FIELD(tp_stats, input, 8, 20);
FIELD(tp_stats, output, 28, 20);
FIELD(tp_stats, frames, 48, 8);
FIELD(tp_stats, skipped, 56, 8);
FIELD(tp_stats, failed, 64, 8);
FIELD(tp_stats, tiles, 72, 8);
FIELD(tp_stats, tile_columns, 80, 4);
FIELD(tp_stats, tile_rows, 84, 4);
FIELD(tp_stats, writes, 88, 8);
FIELD(tp_stats, launches, 96, 8);
FIELD(tp_stats, reads, 104, 8);
FIELD(tp_stats, bytes_to_device, 112, 8);
FIELD(tp_stats, bytes_from_device, 120, 8);
FIELD(tp_stats, peak_device_bytes, 128, 8);
FIELD(tp_stats, output_bytes, 136, 8);
FIELD(tp_stats, seconds, 144, 8);
FIELD(tp_stats, devices, 152, 4);
FIELD(tp_stats, decoded_on_device, 160, 8);
FIELD(tp_stats, encoded_on_device, 168, 8);

FIELD(tp_input_info, size, 0, 8);
FIELD(tp_input_info, layout, 8, 20);
FIELD(tp_input_info, has_nodata, 28, 1);
FIELD(tp_input_info, is_sequence, 29, 1);
FIELD(tp_input_info, frames, 32, 8);
FIELD(tp_input_info, first_frame, 40, 4);
FIELD(tp_input_info, last_frame, 44, 4);
FIELD(tp_input_info, fps, 48, 8);

FIELD(tp_file_info, size, 0, 8);
FIELD(tp_file_info, path, 8, 8);
FIELD(tp_file_info, format, 16, 8);
FIELD(tp_file_info, layout, 24, 20);
FIELD(tp_file_info, levels, 44, 4);
FIELD(tp_file_info, frames, 48, 8);
FIELD(tp_file_info, frames_estimated, 56, 1);
FIELD(tp_file_info, fps, 60, 8);
FIELD(tp_file_info, axis_t, 72, 8);
FIELD(tp_file_info, axis_z, 80, 8);
FIELD(tp_file_info, axis_c, 88, 8);
FIELD(tp_file_info, profile, 96, 8);
FIELD(tp_file_info, primaries, 104, 4);
FIELD(tp_file_info, transfer, 108, 4);
FIELD(tp_file_info, matrix, 112, 4);
FIELD(tp_file_info, pixel_size, 120, 24);
FIELD(tp_file_info, interval, 144, 8);
FIELD(tp_file_info, geotransform, 152, 48);
FIELD(tp_file_info, nodata, 200, 8);
FIELD(tp_file_info, has_geotransform, 208, 1);
FIELD(tp_file_info, has_nodata, 209, 1);
FIELD(tp_file_info, has_mask, 210, 1);
FIELD(tp_file_info, item_count, 212, 4);
FIELD(tp_file_info, items, 216, 8);
FIELD(tp_file_info, extras, 224, 8);
FIELD(tp_file_info, series_count, 232, 4);
FIELD(tp_file_info, channel_count, 236, 4);
FIELD(tp_file_info, channels, 240, 8);
FIELD(tp_file_info, level_sides, 248, 8);
FIELD(tp_file_info, axis_strides, 256, 24);
FIELD(struct tp_channel_info, name, 0, 8);
FIELD(struct tp_channel_info, colour, 8, 4);
VALUE(sizeof(struct tp_channel_info), 16);

FIELD(tp_tile_state, frame, 0, 4);
FIELD(tp_tile_state, x, 4, 4);
FIELD(tp_tile_state, y, 8, 4);
FIELD(tp_tile_state, width, 12, 4);
FIELD(tp_tile_state, height, 16, 4);
FIELD(tp_tile_state, lane, 20, 4);
FIELD(tp_tile_state, stage, 24, 4);
VALUE(sizeof(tp_tile_state), 28);

FIELD(struct tp_argument_info, name, 0, 8);
FIELD(struct tp_argument_info, accepts, 8, 8);
FIELD(struct tp_argument_info, preset, 16, 8);
FIELD(struct tp_argument_info, help, 24, 8);
VALUE(sizeof(struct tp_argument_info), 32);

/* A declaration that differs from the header's does not compile. */
const char *tp_version(void);
bool tp_list_devices(void (*each)(void *user, const tp_device_info *device, bool preferred),
                     void *user, tp_error *error);
bool tp_list_device_problems(void (*each)(void *user, const char *message), void *user,
                             tp_error *error);
tp_context *tp_context_create(const char *device, tp_error *error);
void tp_context_destroy(tp_context *context);
const tp_device_info *tp_context_device(tp_context *context, tp_error *error);
const tp_device_info *tp_context_device_at(const tp_context *context, int index);
void tp_context_cancel(tp_context *context);
void tp_context_reset(tp_context *context);
void *tp_pinned_alloc(tp_context *context, size_t bytes, tp_error *error);
void tp_pinned_free(tp_context *context, void *memory);
tp_chain *tp_chain_create(tp_error *error);
void tp_chain_destroy(tp_chain *chain);
bool tp_chain_add(tp_chain *chain, const char *stage, tp_error *error);
int tp_chain_length(const tp_chain *chain);
const char *tp_chain_filter(const tp_chain *chain, int stage);
const char *tp_chain_kernel_file(const tp_chain *chain, int stage);
const char *tp_chain_included_file(const tp_chain *chain, int stage, int index);
bool tp_chain_geometry(const tp_chain *chain, int stages, const tp_layout *input,
                       tp_geometry *geometry, tp_error *error);
bool tp_chain_remembers(const tp_chain *chain);
bool tp_chain_has_look(const tp_chain *chain);
int tp_chain_halo_z(const tp_chain *chain);
bool tp_chain_parameter(const tp_chain *chain, int stage, int index, tp_parameter *parameter);
bool tp_list_filters(void (*each)(void *user, const tp_filter_info *filter), void *user,
                     tp_error *error);
bool tp_run_file(tp_context *context, const tp_chain *chain, const char *input, const char *output,
                 const tp_options *options, tp_stats *stats, tp_error *error);
bool tp_check_reports(const tp_chain *chain, const char *input, const char *output,
                      const tp_options *options, const char *const *reports, int count,
                      tp_error *error);
bool tp_probe(const char *input, const tp_options *options, tp_input_info *info, tp_error *error);
bool tp_inspect(const char *input, const tp_options *options,
                void (*each)(void *user, const tp_file_info *file), void *user, tp_error *error);
bool tp_chain_output(const tp_chain *chain, const tp_layout *input, const tp_options *options,
                     tp_layout *output, tp_error *error);
bool tp_run_memory(tp_context *context, const tp_chain *chain, const tp_image *inputs,
                   const tp_image *outputs, size_t frames, const tp_options *options,
                   tp_stats *stats, tp_error *error);
bool tp_chain_add_source(tp_chain *chain, const char *stage, const char *source, tp_error *error);
bool tp_array_output(const tp_chain *chain, const tp_array *input, const tp_options *options,
                     tp_array *output, tp_error *error);
bool tp_run_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                  const tp_array *output, const tp_options *options, tp_stats *stats,
                  tp_error *error);
bool tp_array_round(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int *round, bool *is_pooled, tp_error *error);
bool tp_array_needs(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int round, const tp_box *box, tp_box *needed, tp_error *error);
bool tp_count_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                    const tp_options *options, int round, const tp_box *box,
                    void (*take)(void *user, const tp_count *counts, size_t count), void *user,
                    tp_error *error);
size_t tp_merge_counts(tp_count *counts, size_t count);
tp_stream *tp_stream_open(tp_context *context, const tp_chain *chain, const tp_options *options,
                          tp_error *error);
bool tp_stream_push(tp_stream *stream, const tp_image *input, const tp_image *output,
                    tp_error *error);
bool tp_stream_wait(tp_stream *stream, uint64_t frames, tp_error *error);
bool tp_stream_close(tp_stream *stream, tp_stats *stats, tp_error *error);
int tp_context_tiles(tp_context *context, tp_tile_state *states, int most);
