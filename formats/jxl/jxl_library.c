#include "formats/jxl/jxl_library.h"

#include <jxl/version.h>

#define RELEASE TP_LIBRARY_DIGITS(JPEGXL_MAJOR_VERSION) "." TP_LIBRARY_DIGITS(JPEGXL_MINOR_VERSION)

bool tp_jxl_load(const char *names, void *functions, tp_error *error)
{
    return tp_library_load("libjxl.so." RELEASE, "libjxl" RELEASE, names, functions, error);
}

JxlPixelFormat tp_jxl_pixel_format(const tp_layout *layout)
{
    return (JxlPixelFormat){.num_channels = (uint32_t)layout->channels,
                            .data_type = layout->depth == TP_DEPTH_U8    ? JXL_TYPE_UINT8
                                         : layout->depth == TP_DEPTH_U16 ? JXL_TYPE_UINT16
                                                                         : JXL_TYPE_FLOAT};
}

typedef struct range {
    void *task;
    JxlParallelRunFunction work;
    atomic_uint_fast64_t next;
    uint32_t end;
} range;

static void take_items(void *shared, int number)
{
    range *r = shared;
    for (uint64_t item; (item = atomic_fetch_add(&r->next, 1)) < r->end;)
        r->work(r->task, (uint32_t)item, (size_t)number);
}

JxlParallelRetCode tp_jxl_run(void *threads, void *task, JxlParallelRunInit prepare,
                              JxlParallelRunFunction work, uint32_t first, uint32_t end)
{
    const tp_jxl_threads *own = threads;
    int count = (int)TP_CLAMP((int64_t)end - first, 1, own->count);
    JxlParallelRetCode failure = prepare(task, (size_t)count);
    if (!failure)
        tp_run_parallel(own->pool, count, take_items, &(range){task, work, first, end});
    return failure;
}
