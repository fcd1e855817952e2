/* tilepipe: run a chain of image filters on an OpenCL device, tile by tile.
 *
 *     tp_error error;
 *     tp_context *context = tp_context_create(NULL, &error);
 *     tp_chain *chain = tp_chain_create(&error);
 *     bool ok = context && chain && tp_chain_add(chain, "blur:2", &error) &&
 *               tp_run_file(context, chain, "in.png", "out.png", NULL, NULL, &error);
 *     if (!ok)
 *         puts(error.message);
 *     tp_chain_destroy(chain);
 *     tp_context_destroy(context);
 *
 * The library never prints, exits or installs a signal handler. A context serves one run at a
 * time, and refuses a second with TP_USAGE; separate contexts are independent, and may share a
 * chain. Strings passed in are copied or used only during the call. Every destroy function
 * accepts NULL.
 *
 * Later releases add functions, enumerators, and fields at the end of a struct. So a struct that
 * you allocate begins with its size, unless it is final (tp_error, tp_layout, tp_image, tp_box,
 * tp_count and tp_tile_state), and one that you are handed is read through its pointer.
 */
#ifndef TILEPIPE_H
#define TILEPIPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TP_VERSION "0.1.0"

/* Of the library that is loaded, which may be newer than this header. */
const char *tp_version(void);

/* ---- Errors: a call that fails returns false or NULL and fills *error, which may be NULL. ---- */

typedef enum tp_status {
    TP_OK = 0,
    TP_FAILED = 1, /* a file, kernel or device failed */
    TP_USAGE = 2,  /* the request is wrong in itself */
    TP_CANCELLED = 3
} tp_status;

typedef struct tp_error {
    tp_status status;
    char message[4096]; /* the thing, the cause and the way out; a compiler's log spans lines */
} tp_error;

/* ---- Images ---- */

typedef enum tp_depth {
    TP_DEPTH_SAME = 0, /* in options only: as the input */
    TP_DEPTH_U8,
    TP_DEPTH_U16,
    TP_DEPTH_S16,
    TP_DEPTH_F32,
    /* The library hands out the following only to a program that names them. Stages compute in
     * f32 whatever the depth, but a chain that only moves samples keeps every bit. */
    TP_DEPTH_S8,
    TP_DEPTH_U32,
    TP_DEPTH_S32,
    TP_DEPTH_F16,
    TP_DEPTH_F64,
    TP_DEPTH_U64,
    TP_DEPTH_S64
} tp_depth;

/* Samples are interleaved, in the host's byte order, with straight alpha. */
typedef struct tp_layout {
    int width, height;
    int channels; /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
    tp_depth depth;
    int bands; /* further samples after those, each filtered as a grey image of its own */
} tp_layout;

typedef struct tp_image {
    tp_layout layout;
    void *pixels;
    size_t stride; /* bytes from one row to the next; 0 if the rows touch */
} tp_image;

/* ---- Devices and contexts ---- */

typedef enum tp_device_type {
    TP_DEVICE_GPU,
    TP_DEVICE_CPU,
    TP_DEVICE_OTHER
} tp_device_type;

typedef struct tp_device_info {
    int index; /* counted from 0 over all platforms */
    char name[256], platform[256], driver[256];
    tp_device_type type;
    bool shares_memory; /* with the host */
    int compute_units;
    uint64_t memory; /* bytes */
} tp_device_info;

/* Calls `each` for every usable device; `preferred` marks the one that "auto" picks. Fails, saying
 * what to install, if there is none. */
bool tp_list_devices(void (*each)(void *user, const tp_device_info *device, bool preferred),
                     void *user, tp_error *error);

/* Calls `each` with a sentence for every device that cannot be used, and for a driver that hides
 * its devices. Such a device may leave a gap in the indices of tp_list_devices. Fails as that does.
 */
bool tp_list_device_problems(void (*each)(void *user, const char *message), void *user,
                             tp_error *error);

/* One device or several, with the threads, programs and buffers that later runs can use again. */
typedef struct tp_context tp_context;

/* `device` is "auto" (or NULL), "gpu", "cpu", an index, or part of a device's or platform's name.
 * With "all", or indices such as "0,2", each frame of a run goes to one of those devices.
 * OpenCL starts in the first call that needs it, so that a file can decode in the meantime. */
tp_context *tp_context_create(const char *device, tp_error *error);
void tp_context_destroy(tp_context *context);

/* The first device. Starts OpenCL if need be. The result lives as long as the context. */
const tp_device_info *tp_context_device(tp_context *context, tp_error *error);

/* Each device, from 0. NULL past the last, or while OpenCL has not been started. */
const tp_device_info *tp_context_device_at(const tp_context *context, int index);

/* Makes the run in progress, and every later one, fail with TP_CANCELLED. Call it from any thread
 * or callback, but not from a signal handler. On return no unfinished file remains, so the process
 * may end. */
void tp_context_cancel(tp_context *context);

/* Between runs: lets a cancelled context run again. */
void tp_context_reset(tp_context *context);

/* Memory that crosses the bus at full speed with no copy on the host. What is not freed goes with
 * the context. */
void *tp_pinned_alloc(tp_context *context, size_t bytes, tp_error *error);
void tp_pinned_free(tp_context *context, void *memory);

/* ---- Chains ---- */

typedef struct tp_chain tp_chain;

tp_chain *tp_chain_create(tp_error *error);
void tp_chain_destroy(tp_chain *chain);

/* Appends a stage, written as for the command's -f: "blur", "blur:2", "emboss.cl:strength=2".
 * Kernel files and tables are read now, second images by each run. On failure the chain is as it
 * was. */
bool tp_chain_add(tp_chain *chain, const char *stage, tp_error *error);

/* The same for a kernel file whose text is `source`. The stage's name, which ends in ".cl", serves
 * messages, and says in which folder its includes are looked for. */
bool tp_chain_add_source(tp_chain *chain, const char *stage, const char *source, tp_error *error);

int tp_chain_length(const tp_chain *chain);

/* The name, or the kernel file's path, of a stage counted from 0. It lives as long as the chain. */
const char *tp_chain_filter(const tp_chain *chain, int stage);

/* The kernel file that a stage was read from, or NULL if its filter is built in or there is no such
 * stage. It lives as long as the chain. */
const char *tp_chain_kernel_file(const tp_chain *chain, int stage);

/* A file that a stage's kernel includes, at any depth. `index` counts from 0, and past the last
 * file the result is NULL. It lives as long as the chain. */
const char *tp_chain_included_file(const tp_chain *chain, int stage, int index);

/* True if a stage sees the previous frame, so that frames must go in order. */
bool tp_chain_remembers(const tp_chain *chain);

/* On how many planes or frames a result depends before its own, and after it, along the third axis.
 */
int tp_chain_halo_z(const tp_chain *chain);

/* True if a stage is taken to turn linear light into a display's values, as a colour table is.
 * TP_ENCODE_AUTO then adds no curve. */
bool tp_chain_has_look(const tp_chain *chain);

/* The size of a result, and where it lies in the input. Along each axis (x, then y), the point at u
 * in the result, and at v along the other axis, is at origin + scale * u + skew * v in the input.
 * Pixels have their edges at whole numbers. Set `size` to sizeof(tp_geometry). */
typedef struct tp_geometry {
    size_t size;
    int width, height;
    double origin[2];
    double scale[2]; /* input pixels for each pixel of the result; negative after a flip */
    double skew[2];  /* 0 unless the result is turned */
} tp_geometry;

/* The geometry after the first `stages` stages, from 0 to tp_chain_length, for an input of that
 * width and height. Fails if a stage does not fit its input. Reads no file and needs no device. */
bool tp_chain_geometry(const tp_chain *chain, int stages, const tp_layout *input,
                       tp_geometry *geometry, tp_error *error);

typedef enum tp_axis {
    TP_AXIS_NONE,
    TP_AXIS_X,
    TP_AXIS_Y
} tp_axis;

typedef enum tp_parameter_kind {
    TP_PARAMETER_FLOAT,
    TP_PARAMETER_INT,
    TP_PARAMETER_IMAGE, /* a file, or @N */
    TP_PARAMETER_CHOICE,
    TP_PARAMETER_TEXT
} tp_parameter_kind;

/* Set `size` to sizeof(tp_parameter). Its strings live as long as the chain. */
typedef struct tp_parameter {
    size_t size;
    tp_parameter_kind kind;
    const char *name, *help;
    const char *text;        /* as given, or the default; NULL if it is left out */
    const char *preset;      /* the default, or NULL */
    const char *choices;     /* "a|b|c", for a choice */
    double value, low, high; /* of a number */
    tp_axis axis;            /* along which it counts pixels, if it is a position or a length */
    bool names_file;         /* its text is a path, unless it is an image's @N */
    double extent;           /* with an axis: useful values go up to so many of the input's sides */
    uint64_t excludes; /* bit i is set if parameter i cannot be given together with this one */
} tp_parameter;

/* A stage's parameters, from 0, in declared order. False past the last. */
bool tp_chain_parameter(const tp_chain *chain, int stage, int index, tp_parameter *parameter);

/* A built-in filter, as lines of text for people. */
typedef struct tp_filter_info {
    const char *name;
    const char *usage;   /* "blur:sigma=1.4" */
    const char *about;   /* one paragraph */
    const char *example; /* a stage that shows the effect */
    int argument_count;
    const struct tp_argument_info {
        const char *name, *accepts, *preset, *help;
    } * arguments;
} tp_filter_info;

/* Calls `each` for every built-in filter, by name. `filter` is valid during the call. */
bool tp_list_filters(void (*each)(void *user, const tp_filter_info *filter), void *user,
                     tp_error *error);

/* ---- Options ---- */

/* What a stage sees outside its input. */
typedef enum tp_border {
    TP_BORDER_CLAMP,  /* a a | a b c */
    TP_BORDER_MIRROR, /* c b | a b c */
    TP_BORDER_ZERO    /* 0 0 | a b c */
} tp_border;

typedef enum tp_queue_mode {
    TP_QUEUES_THREE, /* write, compute and read */
    TP_QUEUES_ONE,
    TP_QUEUES_OUT_OF_ORDER
} tp_queue_mode;

typedef enum tp_transfer_mode {
    TP_TRANSFER_AUTO,    /* none where host and device share memory, else pinned */
    TP_TRANSFER_PINNED,  /* write and read through pinned memory that is mapped once */
    TP_TRANSFER_MAPPED,  /* copy to and from a pinned buffer that is mapped for each tile */
    TP_TRANSFER_PAGEABLE /* write and read plain memory */
} tp_transfer_mode;

/* How the host learns that a tile is back. */
typedef enum tp_notify_mode {
    TP_NOTIFY_AUTO,
    TP_NOTIFY_EVENT,  /* wait on its event */
    TP_NOTIFY_MAILBOX /* sleep, and poll a word that the device sends after it */
} tp_notify_mode;

/* How all input frames are combined into the one image that the chain then runs on. */
typedef enum tp_stack {
    TP_STACK_NONE,
    TP_STACK_MEAN,
    TP_STACK_MEDIAN, /* of an even count: the mean of the middle two */
    TP_STACK_MIN,
    TP_STACK_MAX,
    /* The default depth of these three is f32. Standard deviations divide by the count. */
    TP_STACK_SUM,
    TP_STACK_STDDEV,
    /* The mean, after up to five rounds that drop what lies more than `kappa` standard deviations
     * from the median. */
    TP_STACK_SIGMA
} tp_stack;

/* Of one channel's samples, without NaN, in the units that stages see. Percentiles are exact, and
 * are interpolated between two samples. With a count of 0 the rest is NaN. */
typedef struct tp_channel_statistics {
    uint64_t count;
    double minimum, maximum, mean, stddev;
    double median, p0_1, p1, p99, p99_9;
} tp_channel_statistics;

/* Of a chain's result for all the frames of one file, or for one image in memory. It and what it
 * points to are valid during the call. */
typedef struct tp_measurement {
    size_t size;       /* of the library's struct, which has no fields beyond that */
    const char *path;  /* NULL for an image in memory */
    int channel_count; /* channels and then bands; of a hyperstack, for each of its channels */
    const tp_channel_statistics *channels;
} tp_measurement;

/* The third axis of a hyperstack: the one that a stack combines and that a chain remembers along.
 */
typedef enum tp_along {
    TP_ALONG_DEFAULT, /* the files of a batch, else z, else t; a stack combines all of those */
    TP_ALONG_Z,
    TP_ALONG_T
} tp_along;

/* How each halved level of an output is made from the stored one before it. */
typedef enum tp_pyramid {
    /* The mean, or for a palette the nearest, in a COG and in Zarr, and in an OME-TIFF whose input
     * has levels. Else none. */
    TP_PYRAMID_AUTO,
    TP_PYRAMID_MEAN, /* of those of four pixels that have data */
    TP_PYRAMID_NEAREST,
    TP_PYRAMID_NONE
} tp_pyramid;

/* Whether the device also decodes and encodes. The pixels are the same either way. */
typedef enum tp_offload {
    TP_OFFLOAD_AUTO, /* where that is faster */
    TP_OFFLOAD_ALL,  /* wherever it can, on a CPU device too */
    TP_OFFLOAD_NONE
} tp_offload;

/* Whether the sRGB curve lies between OpenEXR's linear values and an integer format's. */
typedef enum tp_encode {
    TP_ENCODE_AUTO, /* it does, unless the chain has a lut or the input is DPX */
    TP_ENCODE_SRGB,
    TP_ENCODE_NONE
} tp_encode;

typedef enum tp_lane {
    TP_LANE_START, /* opening the device, building, allocating */
    TP_LANE_DECODE,
    TP_LANE_WRITE,
    TP_LANE_COMPUTE,
    TP_LANE_READ,
    TP_LANE_ENCODE
} tp_lane;

/* One piece of finished work. Device lanes are timed by OpenCL's profiling events. */
typedef struct tp_span {
    tp_lane lane;
    int track;    /* compute: the stage from 1, or 0 for a codec; decode and encode: the thread */
    int64_t item; /* device lanes: the tile; decode and encode: the first row */
    const char *label; /* valid during the call */
    double start, end; /* seconds since the run began */
} tp_span;

/* A frame that is about to go through a device. Its tiles divide the output evenly. */
typedef struct tp_frame_info {
    int number; /* in an iteration, the pass's */
    tp_layout input, output;
    int tile_columns, tile_rows;
} tp_frame_info;

/* A rectangle of a frame. YUV is shown as RGB. It and its pixels are valid during the call. */
typedef struct tp_tile {
    int frame; /* its number */
    int frame_width, frame_height;
    int x, y;
    tp_image image; /* with the rectangle's size, and a stride that is never 0 */
    bool last;      /* of its frame */
} tp_tile;

/* Zero is the default of every field but `size`, which lets the struct grow:
 *
 *     tp_options options = {.size = sizeof options, .tile_rows = 8};
 *
 * An older library refuses a field that it does not know, unless that is zero.
 * On one device the pixels do not depend on any field from `tile_columns` on. */
typedef struct tp_options {
    size_t size;

    tp_border border;
    bool linear;        /* stages see linear light: integer samples count as sRGB */
    bool raw;           /* colour samples are not scaled to 0..1 */
    tp_depth depth;     /* of the output */
    int channels;       /* of the output; stating them leaves further bands out */
    const char *format; /* of the output, where its name does not tell */
    int compression;    /* 0 for the fast path, or TP_COMPRESSION(0..9) */
    int quality;        /* of a lossy format, 1 to 100; default 90 */
    bool has_nodata;    /* else a file's output has the input's nodata, if any */
    double nodata;      /* the output's stored value for NaN, which no other result rounds to */
    bool strip;         /* drop metadata, except what gives the samples their meaning */
    bool in_place;      /* let the output replace an input */

    bool has_frames;             /* only those numbered from first_frame to last_frame */
    int first_frame, last_frame; /* in memory: the first frame's number, if has_frames; else 1 */
    int shard, shard_count; /* only that run of frames or of a store's chunks, from 0, of so many */
    bool resume;            /* skip frames whose output exists, or finish a store */
    int fps[2];             /* of video, as a fraction; default: the input's, else 25 */
    int matrix;             /* of YUV: 601, 709 or 2020; default: by its tag, else its size */
    int iterate;            /* apply the chain so many times to one image */
    int every;              /* and emit a frame after each so many passes, and the last */
    tp_stack stack;         /* combine all frames into one image first */

    int tile_columns, tile_rows; /* both 0: chosen for the device */
    int gather;                  /* the most small frames in one launch; default: a tile's worth */
    tp_queue_mode queues;
    tp_transfer_mode transfer;
    tp_notify_mode notify;
    int threads;            /* default: the cores that this process may use */
    uint64_t memory;        /* bytes; default: half the RAM that this process may use */
    uint64_t device_memory; /* bytes; default: half the device's */

    /* Called from the library's threads, one call at a time. A call that waits holds the run up. */
    void *user;
    void (*on_warning)(void *user, const char *message);
    /* The total is 0 while it is unknown, and an estimate while frames may differ in size. Each
     * pass of an iteration counts, and each frame of a stack. */
    void (*on_progress)(void *user, uint64_t pixels_done, uint64_t pixels_total);
    void (*on_span)(void *user, const tp_span *span); /* turns profiling on */
    /* One file of a batch has failed. The others go on, and the run fails at its end. */
    void (*on_failure)(void *user, const char *message);
    void (*on_frame)(void *user, const tp_frame_info *frame);
    /* The input that a tile reads, halo included, as it is sent. Of a stack: the first frame's. */
    void (*on_input)(void *user, const tp_tile *tile);
    /* Each tile of the output as it lands, while later ones are still on the device. */
    void (*on_tile)(void *user, const tp_tile *tile);
    /* Asked after on_frame. If false, on_input and on_tile leave that frame out, at no cost. */
    bool (*wants_tiles)(void *user, int frame);

    /* "srgb", "p3", "adobergb", "rec2020" or an ICC file: the input is converted to that before the
     * first stage, and the output is tagged. Images in memory count as sRGB. It changes pixels. */
    const char *profile;
    bool recursive; /* also take a folder's subfolders, and mirror them in an output folder */
    tp_along along; /* it changes pixels too */
    tp_offload offload;
    /* If the first stage shrinks by 2 or more, the decoder may do part of it. The result has the
     * same size, and slightly other pixels. */
    bool draft;
    /* The compression inside the output, such as "zstd" or "prores", and that format's settings as
     * "KEY=VALUE" strings, ended by NULL. A lossy choice changes pixels. Where a folder's files
     * keep their own formats, each takes what it knows. What none knows fails with TP_USAGE. */
    const char *codec;
    const char *const *settings;
    tp_encode encode; /* it changes pixels */

    /* Stages, as tp_chain_add takes them and ended by NULL, that run on each frame of a stack
     * before it is combined. These two change pixels. */
    const char *const *before;
    double kappa; /* default: 3 */
    /* If set, the run first measures the chain's result, and tells of each file or image in order.
     * Without an output it does nothing else. A stream cannot measure. */
    void (*on_measure)(void *user, const tp_measurement *measurement);

    /* Only those planes, counted from 1 and in that order: "c=4,3,2", "c=DAPI", "z=10-20", "t=1"
     * or "series=2", ended by NULL. `first_frame` and `last_frame` count those that are left. These
     * three change pixels. */
    const char *const *select;
    int level; /* of the input's pyramid; 0 is the full size */
    tp_pyramid pyramid;
} tp_options;

#define TP_COMPRESSION(level) ((level) + 1)

/* Set `size` before the run, as for tp_options. */
typedef struct tp_stats {
    size_t size;
    tp_layout input, output;
    uint64_t frames;          /* that were made */
    uint64_t skipped, failed; /* frames that `resume` passed over, and files that failed */
    uint64_t tiles;           /* of one frame */
    int tile_columns, tile_rows;
    uint64_t writes, launches, reads; /* commands that move or compute tiles */
    uint64_t bytes_to_device, bytes_from_device;
    uint64_t peak_device_bytes;
    uint64_t output_bytes; /* of all files */
    double seconds;
    int devices;                                   /* that made a frame */
    uint64_t decoded_on_device, encoded_on_device; /* frames */
} tp_stats;

/* ---- Runs: `options` and `stats` may be NULL, and an empty chain copies. ---- */

/* File to file. `input` is a file, a video, "-", a folder, a glob or a pattern such as "f%04d.png";
 * `output` is a file, "-", a folder or a pattern, or NULL for the callbacks alone. A file appears
 * under its name only when it is complete, so after a failure an older one of that name is intact.
 */
bool tp_run_file(tp_context *context, const tp_chain *chain, const char *input, const char *output,
                 const tp_options *options, tp_stats *stats, tp_error *error);

/* For a program that writes files of its own about such a run. Fails with TP_USAGE if one of the
 * `count` paths ("-" is standard output) leads to a file that the run reads or writes, or to
 * another of them. It also fails where the run would by its names alone. It reads no pipe. */
bool tp_check_reports(const tp_chain *chain, const char *input, const char *output,
                      const tp_options *options, const char *const *reports, int count,
                      tp_error *error);

/* Set `size` to sizeof(tp_input_info). */
typedef struct tp_input_info {
    size_t size;
    tp_layout layout;            /* of the first frame; YUV counts as RGB */
    bool has_nodata;             /* or a mask */
    bool is_sequence;            /* it may have more than one frame */
    int64_t frames;              /* 0 if only reading it all would tell */
    int first_frame, last_frame; /* their numbers; the last is 0 if the count is unknown */
    int fps[2];                  /* 0 if it has no rate */
} tp_input_info;

/* Reads the headers of what tp_run_file would take as `input`. That uses up the start of a pipe. */
bool tp_probe(const char *input, const tp_options *options, tp_input_info *info, tp_error *error);

/* One file, as its headers describe it. It and its strings are valid during the call. */
typedef struct tp_file_info {
    size_t size; /* of the library's struct, which has no fields beyond that */
    const char *path, *format;
    tp_layout layout;      /* of the first frame, upright, in any depth; YUV counts as RGB */
    int levels;            /* of a pyramid, with the full size; else 1 */
    int64_t frames;        /* 0 if only reading a pipe to its end would tell */
    bool frames_estimated; /* from the duration of a long video */
    int fps[2];            /* 0 if it has no rate */
    int64_t axis_t, axis_z, axis_c; /* planes along each; without axes, the frames count as times */

    const char *profile;     /* the ICC profile's description, or NULL if there is no profile */
    int primaries, transfer; /* as numbers of ITU-T H.273; 0 if there are none */
    int matrix;              /* of YUV: 601, 709 or 2020; else 0 */

    double pixel_size[3];   /* along x, y and z, in micrometres; 0 if not stated */
    double interval;        /* between times, in seconds; 0 if not stated */
    double geotransform[6]; /* of a GeoTIFF, in GDAL's order */
    double nodata;
    bool has_geotransform, has_nodata, has_mask;

    int item_count;
    const struct tp_item_info {
        const char *name;
        const char *text; /* NULL unless it is a text */
        size_t bytes;
    } * items;
    const char *extras; /* names what a video has beside its frames, with commas */

    int series_count;  /* of the file; all else here is of its first or its selected series */
    int channel_count; /* planes along c times a pixel's samples; 0 if none has a name or colour */
    const struct tp_channel_info {
        const char *name; /* or NULL */
        int32_t colour;   /* 0xRRGGBB, or -1 */
    } * channels;
    const int (*level_sides)[2]; /* the width and height of each level, from the full size on */
    /* From a frame's number to that of the next plane along t, z and c. They are 0 if the first
     * frames are not all of those planes. */
    int64_t axis_strides[3];
} tp_file_info;

/* Calls `each` for every file that tp_run_file would take as `input`. It needs no device. A file of
 * a batch that cannot be read goes to `on_failure`; the others go on, and it fails at its end. */
bool tp_inspect(const char *input, const tp_options *options,
                void (*each)(void *user, const tp_file_info *file), void *user, tp_error *error);

/* The layout that the chain makes of `input`. Needs no device. */
bool tp_chain_output(const tp_chain *chain, const tp_layout *input, const tp_options *options,
                     tp_layout *output, tp_error *error);

/* Memory to memory: `frames` images, with the queues kept full from one to the next. Each output
 * has the size that tp_chain_output gives, with any depth and channels, and does not overlap an
 * input. After a failure the outputs hold undefined pixels.
 *
 * With `stack`, the inputs are combined into one image. With `iterate`, each image is iterated on
 * its own. `outputs` has one for each image or, with `every`, one for each of its snapshots in
 * turn. It may be NULL if the run only measures. */
bool tp_run_memory(tp_context *context, const tp_chain *chain, const tp_image *inputs,
                   const tp_image *outputs, size_t frames, const tp_options *options,
                   tp_stats *stats, tp_error *error);

/* ---- Arrays: planes along up to three axes, in memory. ---- */

typedef enum tp_dimension {
    TP_DIMENSION_T,
    TP_DIMENSION_Z,
    TP_DIMENSION_C,
    TP_DIMENSION_Y,
    TP_DIMENSION_X,
    TP_DIMENSIONS
} tp_dimension;

/* A part of an array, by tp_dimension. Zero is all of it. */
typedef struct tp_box {
    int start[TP_DIMENSIONS], count[TP_DIMENSIONS];
} tp_box;

/* One counter of an array's statistics. Only the library reads its fields. */
typedef struct tp_count {
    uint32_t round, plane, band, index;
    uint64_t value;
} tp_count;

/* Its planes are filtered as those of a hyperstack with the same axes are. Their numbers count from
 * 1 through c, then z, then t. Set `size` to sizeof(tp_array). */
typedef struct tp_array {
    size_t size;
    tp_layout layout; /* of a whole plane */
    int planes[3];    /* along t, z and c; 0 counts as 1 */

    tp_box box;                 /* the part that is in memory */
    void *pixels;               /* of that part's first plane */
    size_t stride;              /* as in tp_image */
    ptrdiff_t plane_strides[3]; /* in bytes */

    /* Of an input that is only a part: the merged counts of all rounds so far. Those of a round
     * that is not pooled are needed only for the part's own planes. */
    const tp_count *counts;
    size_t count_count;
} tp_array;

/* Sets the layout and the planes of the array that the chain makes of `input`, whose pixels are not
 * read. Needs no device. */
bool tp_array_output(const tp_chain *chain, const tp_array *input, const tp_options *options,
                     tp_array *output, tp_error *error);

/* Makes the box of `output`, which may have any depth and channels and does not overlap the input.
 * It may be NULL if the run only measures. The context keeps the chain compiled for later calls.
 * `every` is refused, and with `stack` or `iterate` both arrays must be whole. */
bool tp_run_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                  const tp_array *output, const tp_options *options, tp_stats *stats,
                  tp_error *error);

/* The rest lets several processes share one array, with the pixels of a single run. First, for each
 * round of the chain's statistics, they count boxes that divide the input, and merge their counts.
 * Then each makes boxes of the output. */

/* Moves *round, which starts as 0, on to the next round, or to 0 after the last. A round is pooled
 * if a plane's result depends on the counts of all planes of its channel. */
bool tp_array_round(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int *round, bool *is_pooled, tp_error *error);

/* The part of the input that is needed to count `box` in that round or, with a round of 0, to make
 * that box of the output. A chain that remembers must start at the third axis's first plane. */
bool tp_array_needs(const tp_chain *chain, const tp_array *input, const tp_options *options,
                    int round, const tp_box *box, tp_box *needed, tp_error *error);

/* Counts that box for that round, and calls `take` once with the counts. */
bool tp_count_array(tp_context *context, const tp_chain *chain, const tp_array *input,
                    const tp_options *options, int round, const tp_box *box,
                    void (*take)(void *user, const tp_count *counts, size_t count), void *user,
                    tp_error *error);

/* Merges counts that were put one after the other, in place. Returns how many are left. */
size_t tp_merge_counts(tp_count *counts, size_t count);

/* ---- Streams: memory to memory, for frames that come one at a time. ---- */

/* It is the context's one call in progress until it is closed. The chain must last as long. */
typedef struct tp_stream tp_stream;

tp_stream *tp_stream_open(tp_context *context, const tp_chain *chain, const tp_options *options,
                          tp_error *error);

/* Hands over a frame, as for tp_run_memory, and waits only if many are unfinished. Leave the pixels
 * of both images alone until the frame is done. After a failure every call fails. With `iterate` it
 * waits until the frame is done. A stream cannot `stack`, or take snapshots with `every`. */
bool tp_stream_push(tp_stream *stream, const tp_image *input, const tp_image *output,
                    tp_error *error);

/* Waits until the first `frames` that were pushed are done. */
bool tp_stream_wait(tp_stream *stream, uint64_t frames, tp_error *error);

/* Waits for every frame, and frees the stream whether or not all went well. Accepts NULL. */
bool tp_stream_close(tp_stream *stream, tp_stats *stats, tp_error *error);

/* ---- Watching a run ---- */

typedef struct tp_tile_state {
    int frame;
    int x, y, width, height; /* in the output */
    tp_lane lane;            /* of the command that it is at: write, compute or read */
    int stage;               /* compute: from 1 */
} tp_tile_state;

/* Asks the devices where their tiles are now, and returns how many states it filled, up to `most`.
 * Call it from any thread but the callbacks'. It never waits for a device. */
int tp_context_tiles(tp_context *context, tp_tile_state *states, int most);

#ifdef __cplusplus
}
#endif

#endif
