// What the codecs' kernels share. TP_ITEMS is the size of a work-group, which is 1 on a CPU.

// Drivers count warnings on the program's standard error, so there are none.
#pragma clang diagnostic ignored "-Weverything"

#define TP_INLINE static inline __attribute__((always_inline))
#define TP_KERNEL kernel __attribute__((reqd_work_group_size(TP_ITEMS, 1, 1))) void

#define TP_GROUP ((uint)get_group_id(0))
#define TP_ITEM (TP_ITEMS == 1 ? 0 : (uint)get_local_id(0))

// Shares the numbers below `count` among the group's work-items.
#define TP_EACH(i, count) for (uint i = TP_ITEM; i < (count); i += TP_ITEMS)

#if TP_ITEMS == 1
#define TP_BARRIER()
#else
#define TP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// Between the device's byte order and a word whose first byte is its highest.
TP_INLINE uint tp_big_endian(uint word)
{
#ifdef __ENDIAN_LITTLE__
    return as_uint(as_uchar4(word).wzyx);
#else
    return word;
#endif
}

// Of `count` ascending numbers, `stride` words apart, how many are at most `value`. It finds what a
// work-group belongs to, where each of many images or blocks has the number of its first group.
TP_INLINE uint tp_count_up_to(global const uint *numbers, uint stride, uint count, uint value)
{
    uint low = 0;
    while (low < count) {
        uint middle = (low + count) / 2;
        if (numbers[middle * stride] <= value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
