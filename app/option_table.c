#include "app/option_table.h"

#include "app/values.h"

#define IN(name) .field = offsetof(app_command, name)

const app_option app_options[] = {
    {APP_HEADING, .help = "Filtering"},
    {APP_STAGE, "--filter", "NAME[:ARG,...]",
     "Add a filter to the chain; repeat it to add more. ARG is VALUE or KEY=VALUE, and \\ escapes "
     "a character. A NAME that ends in .cl is a kernel file of your own. Default: blur, then "
     "sobel; with --stack or --measure, copy.",
     .letter = 'f'},
    {APP_CHOICE, "--border", "clamp|mirror|zero",
     "What a filter sees beyond the image's edge. Default: clamp, which repeats the edge.",
     IN(options.border)},
    {APP_FLAG, "--linear", NULL, "Filter in linear light. Integer samples are taken to be sRGB.",
     IN(options.linear)},
    {APP_FLAG, "--raw", NULL, "Give filters the stored numbers, without scaling them to 0..1.",
     IN(options.raw)},
    {APP_TEXT, "--profile", "srgb|p3|adobergb|rec2020|FILE.icc",
     "Convert the colours to that space before the first filter, and tag OUT with it.",
     IN(options.profile)},
    {APP_CHOICE, "--encode", "srgb|none",
     "Whether the sRGB curve is applied between EXR's linear light and an integer format. "
     "Default: srgb, or none if the chain has a lut.",
     IN(options.encode), .first = TP_ENCODE_SRGB},
    {APP_FLAG, "--draft", NULL,
     "Shrink faster, with slightly other pixels. If the first filter shrinks by 2 or more, the "
     "decoder does part of it.",
     IN(options.draft)},
    {APP_FLAG, "--view", NULL, "Open the preview window. Without OUT it only previews.", IN(view)},

    {APP_HEADING, .help = "Repeating and combining"},
    {APP_COUNT, "--iterate", "N", "Apply the chain N times to one image.", IN(options.iterate)},
    {APP_COUNT, "--every", "K", "With --iterate, write a frame after every K-th pass and the last.",
     IN(options.every)},
    {APP_CHOICE, "--stack", "mean|median|min|max|sum|stddev|sigma",
     "Combine all frames into one image, and run the chain (default: copy) on that. sigma is the "
     "mean without outliers.",
     IN(options.stack), TP_STACK_MEAN},
    {APP_OTHER, "--kappa", "K",
     "With --stack sigma, drop what lies over K standard deviations from the median. Default: 3.",
     .read = app_read_kappa},
    {APP_LISTED, "--before", "STAGE",
     "Add a filter that runs on each frame before --stack combines them.", IN(before)},
    {APP_CHOICE, "--along", "z|t",
     "The third axis, which --stack, smooth and arguments such as sigma_z follow.",
     IN(options.along), TP_ALONG_Z},

    {APP_HEADING, .help = "Choosing what is read"},
    {APP_FLAG, "--recursive", NULL, "Take a folder's subfolders too, and mirror them under OUT.",
     IN(options.recursive)},
    {APP_OTHER, "--frames", "A-B|N",
     "Take only these frames. They go by the numbers in a pattern's names, or else count from 1.",
     .read = app_read_frames},
    {APP_LISTED, "--select", "AXIS=LIST",
     "Take only these channels, planes or times. They count from 1, as in c=4,3,2, c=DAPI, "
     "z=10-20, t=1 or series=2. Repeat it for another axis.",
     IN(select)},
    {APP_OTHER, "--level", "N", "Read that level of a pyramid; 0 is the full size.",
     .read = app_read_level},
    {APP_FLAG, "--resume", NULL, "Skip the frames whose output exists, or finish a Zarr store.",
     IN(options.resume)},
    {APP_OTHER, "--shard", "I/N|auto",
     "Do only the I-th of N shares of the frames or chunks. I counts from 0, and auto takes both "
     "numbers from Slurm or MPI.",
     .read = app_read_shard},

    {APP_HEADING, .help = "The output"},
    {APP_TEXT, "--format", "NAME",
     "The format of OUT, where its name does not tell, as for a folder.", IN(options.format)},
    {APP_COUNT, "--quality", "1..100",
     "The quality of a lossy format. 100 is lossless where the format can be. Default: 90.",
     IN(options.quality)},
    {APP_CHOICE, "--compression", "0|1|2|3|4|5|6|7|8|9",
     "How hard a lossless format tries to be small. Default: a fast setting.",
     IN(options.compression), TP_COMPRESSION(0)},
    {APP_CHOICE, "--depth", "8|16|s16|f32|s8|32|s32|f16|f64|64|s64",
     "The bits of each sample, where s is signed and f is a float. Default: the input's.",
     IN(options.depth), TP_DEPTH_U8},
    {APP_CHOICE, "--channels", "grey|greya|rgb|rgba",
     "The channels of OUT, where a is alpha. Default: the input's.", IN(options.channels), 1},
    {APP_TEXT, "--codec", "NAME",
     "The compression inside OUT.\n"
     "TIFF: none, lzw, deflate, zstd, jpeg.\n"
     "Zarr: none, gzip, zstd, blosc.\n"
     "EXR: none, zip, zips, piz, rle.\n"
     "Video: h264, hevc, av1, vp9, prores, dnxhr, ffv1, or the name of an FFmpeg encoder.",
     IN(options.codec)},
    {APP_LISTED, "--set", "KEY=VALUE",
     "Change a setting of OUT's format; repeat it to change more.\n"
     "JPEG: chroma, progressive.\n"
     "TIFF: tile, predictor.\n"
     "Zarr: chunk, shard, version.\n"
     "WebP, AVIF, JPEG XL: lossless, effort.\n"
     "DPX: bits.\n"
     "Video: the encoder's options, such as crf=18.",
     IN(settings)},
    {APP_CHOICE, "--pyramid", "mean|nearest|none",
     "Also write the image at half its size, a quarter, and so on. Default: mean for COG and "
     "Zarr, and for .ome.tif if IN has levels.",
     IN(options.pyramid), TP_PYRAMID_MEAN},
    {APP_OTHER, "--nodata", "V", "The stored value that marks missing data. Default: the input's.",
     .read = app_read_nodata},
    {APP_OTHER, "--fps", "RATE", "The frames a second of a video. Default: the input's, or 25.",
     .read = app_read_fps},
    {APP_OTHER, "--matrix", "601|709|2020",
     "The colour matrix of YUV video. Default: the stream's tag, else 709 from 720 rows up and 601 "
     "below.",
     .read = app_read_matrix},
    {APP_FLAG, "--strip", NULL, "Drop metadata, except what gives the samples their meaning.",
     IN(options.strip)},
    {APP_FLAG, "--in-place", NULL, "Let OUT replace an input.", IN(options.in_place)},

    {APP_HEADING, .help = "How it runs (on one device, none of these changes a pixel)"},
    {APP_TEXT, "--device", "auto|gpu|cpu|all|INDEX[,INDEX]|TEXT",
     "The OpenCL device, by its type, its index or a part of its name. With all (every GPU) or a "
     "list, each frame goes to one of them. Default: $TILEPIPE_DEVICE, or auto, which prefers a "
     "discrete GPU, then an integrated one, then the CPU.",
     IN(device)},
    {APP_TEXT, "--keep-warm", "SECONDS",
     "Run the job in a background process that keeps the device open, so that later runs start at "
     "once. "
     "It ends after so many seconds without work, or now with 0. Default: $TILEPIPE_KEEP_WARM, or "
     "no such process.",
     IN(keep_warm)},
    {APP_COUNT, "--threads", "N",
     "How many threads decode, and how many encode. Default: the cores that this process may use.",
     IN(options.threads)},
    {APP_SIZE, "--memory", "SIZE",
     "The most RAM to use, such as 512M or 2G. Default: half of what this process may use.",
     IN(options.memory)},
    {APP_SIZE, "--device-memory", "SIZE",
     "The most memory to use on the device. Default: half of it.", IN(options.device_memory)},
    {APP_CHOICE, "--offload", "auto|all|none",
     "Whether the device also decodes and encodes. Default: auto, where that is faster.",
     IN(options.offload)},

    {APP_HEADING, .help = "Tuning (nor do these)"},
    {APP_OTHER, "--tiles", "N|CxR",
     "Cut each frame into N strips, or into C columns and R rows. Default: chosen for the device.",
     .read = app_read_tiles},
    {APP_COUNT, "--gather", "N",
     "The most small frames that go through the device together. Default: as many as fill a tile.",
     IN(options.gather)},
    {APP_CHOICE, "--queues", "3|1|ooo",
     "Which OpenCL queues to use. 3 (the default) has one each to write, compute and read; 1 has "
     "one for all; ooo has one that runs out of order.",
     IN(options.queues)},
    {APP_CHOICE, "--transfer", "auto|pinned|mapped|pageable",
     "The kind of memory through which tiles reach the device. Default: auto, which copies "
     "nothing if the device shares the host's memory, and else is pinned.",
     IN(options.transfer)},
    {APP_CHOICE, "--notify", "auto|event|mailbox",
     "How the host learns that a tile is back. It waits for the tile's event (as auto does), or "
     "polls a word that the device sends after the tile.",
     IN(options.notify)},

    {APP_HEADING, .help = "Reports"},
    {APP_ACTION, "--info", NULL, "Describe each file of IN. It takes no OUT, and needs no device.",
     .first = APP_INFO},
    {APP_FLAG, "--measure", NULL,
     "Print statistics of each channel of the result. OUT is optional, and the default chain is "
     "copy.",
     IN(measure)},
    {APP_FLAG, "--json", NULL, "Print --info, --measure, --list-devices or --list-filters as JSON.",
     IN(json)},
    {APP_FLAG, "--stats", NULL, "Print where the time went.", IN(stats)},
    {APP_TEXT, "--stats-json", "FILE", "Write where the time went as JSON.", IN(stats_json)},
    {APP_TEXT, "--trace", "FILE",
     "Write the run's timeline, as .json for Perfetto or as an .svg picture.", IN(trace)},
    {APP_FLAG, "--quiet", NULL, "Print only warnings and errors.", IN(quiet), .letter = 'q'},

    {APP_HEADING, .help = "About tilepipe"},
    {APP_ACTION, "--list-filters", NULL, "List the built-in filters, with their arguments.",
     .first = APP_LIST_FILTERS},
    {APP_ACTION, "--list-devices", NULL, "List the OpenCL devices.", .first = APP_LIST_DEVICES},
    {APP_ACTION, "--help", NULL, "Show the common options.", .first = APP_HELP, .letter = 'h'},
    {APP_ACTION, "--help-all", NULL, "Show every option.", .first = APP_HELP_ALL},
    {APP_ACTION, "--version", NULL, "Show the version.", .first = APP_VERSION},
    {.kind = APP_END},
};
